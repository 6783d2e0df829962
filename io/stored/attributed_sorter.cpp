#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/arrays/attributes.h>
#include <hindsight/io/stored/attributed_sorter.h>
#include <hindsight/io/stored/edge_records.h>
#include <hindsight/io/stored/matrix_shape.h>
#include <hindsight/io/stored/stored_array.h>

namespace hindsight {
namespace {

/// An edge as the bytes of its ids, its weight if it has one, and its attributes.
struct EdgeRecord {
  static constexpr int64_t kIdWords = sizeof(PlainEdge) / sizeof(float);

  static int64_t words_for(const MatrixShape& shape) {
    return kIdWords + (shape.valued ? 1 : 0) + shape.attribute_width;
  }

  std::span<const float> words;
  bool weighted = false;

  PlainEdge ids() const {
    PlainEdge edge{};
    std::memcpy(&edge, words.data(), sizeof(edge));
    return edge;
  }
  float weight() const { return weighted ? words[kIdWords] : 0; }
  std::span<const float> attributes() const { return words.subspan(kIdWords + (weighted ? 1 : 0)); }

  bool operator<(const EdgeRecord& other) const {
    if (ids().key() != other.ids().key()) return ids() < other.ids();
    const std::weak_ordering order = compare_attributes(attributes(), other.attributes());
    return std::is_lt(std::is_eq(order) ? std::strong_order(weight(), other.weight()) : order);
  }
};

/// Turns sorted records back into chunks.
class RecordOutlet {
 public:
  RecordOutlet(const TakeEdges& take, int64_t width)
      : take_(take), most_(std::min<int64_t>(edges_per_piece(width), 8192)) {}

  void put(const EdgeRecord& record) {
    held_.sources.push_back(static_cast<NodeId>(record.ids().source));
    held_.targets.push_back(static_cast<NodeId>(record.ids().target));
    if (record.weighted) held_.weights.push_back(record.weight());
    held_.attributes.insert(held_.attributes.end(), record.attributes().begin(),
                            record.attributes().end());
    if (std::ssize(held_.sources) == most_) flush();
  }

  void flush() {
    take_(held_.chunk());
    held_.clear();
  }

 private:
  const TakeEdges& take_;
  int64_t most_;
  EdgePiece held_;
};

/// One run of the scratch file, read through its share of the memory. All is counted in words.
struct RecordRun {
  std::span<float> buffer;
  int64_t next = 0;
  int64_t end = 0;
  std::span<float> unread;

  bool refill(const StoredArray& file) {
    if (!unread.empty()) return true;
    unread = buffer.first(std::min(std::ssize(buffer), end - next));
    file.read(std::exchange(next, next + std::ssize(unread)), unread);
    return !unread.empty();
  }
};

// These are sorted in place of the records, which move only once.
struct PlacedEdge : PlainEdge {
  uint32_t place;
};

int64_t record_bytes(const MatrixShape& shape) {
  return EdgeRecord::words_for(shape) * int64_t{sizeof(float)};
}

int64_t held_record_bytes(const MatrixShape& shape) {
  return record_bytes(shape) + (2 * int64_t{sizeof(PlacedEdge)});
}

// The shortest run with which one merge is enough. It leaves the merge 32 KiB, and at least one
// record, for each run.
int64_t fewest_records(const MatrixShape& shape) {
  const int64_t share = ((32 << 10) / record_bytes(shape)) + 1;
  const double root = std::sqrt(static_cast<double>(share) * static_cast<double>(shape.entries));
  return std::max<int64_t>(std::min(static_cast<int64_t>(root) + 1, shape.entries), 1);
}

int64_t records_per_run(const MatrixShape& shape, int64_t memory) {
  const int64_t fitting = memory / held_record_bytes(shape);
  return std::max(std::min({fitting, shape.entries, int64_t{UINT32_MAX}}), fewest_records(shape));
}

class AttributedSorter final : public EdgeSorter {
 public:
  AttributedSorter(const MatrixShape& shape, int64_t memory, std::shared_ptr<Disk> disk,
                   std::function<void()> pulse)
      : shape_(shape),
        words_(EdgeRecord::words_for(shape)),
        run_(records_per_run(shape, memory)),
        pages_(run_ * held_record_bytes(shape)),
        records_(reinterpret_cast<float*>(pages_.data()), run_ * words_),
        places_(reinterpret_cast<PlacedEdge*>(pages_.data() + records_.size_bytes()), 2 * run_),
        pulse_(std::move(pulse)),
        spill_({.file = shape.entries > run_ ? BlockFile::scratch(std::move(disk)) : nullptr}) {}

  void add(const EdgeChunk& edges) override {
    if (spilled_ + held_ + std::ssize(edges.sources) > shape_.entries) {
      throw Error("EdgeSorter: got more than the {} edges announced", shape_.entries);
    }
    for (int64_t i = 0; i < std::ssize(edges.sources); ++i, ++held_) {
      if (held_ == run_) spill();
      const PlainEdge ids{static_cast<uint32_t>(edges.sources[i]),
                          static_cast<uint32_t>(edges.targets[i])};
      places_[held_] = {ids, static_cast<uint32_t>(held_)};
      float* words = &records_[held_ * words_];
      std::memcpy(words, &ids, sizeof(ids));
      words += EdgeRecord::kIdWords;
      if (shape_.valued) *words++ = edges.weights[i];
      copy_attribute_row(attribute_row(edges.attributes, shape_.attribute_width, i), words);
    }
  }

  void drain(const TakeEdges& take) override {
    RecordOutlet outlet(take, shape_.attribute_width);
    if (spilled_ == 0) {
      for (const PlacedEdge edge : sort_held()) outlet.put(record_of(edge));
    } else {
      spill();
      merge(spill_.finish(), outlet);
    }
    outlet.flush();
  }

 private:
  EdgeRecord record_of(PlacedEdge edge) const {
    return {records_.subspan(edge.place * words_, words_), shape_.valued};
  }

  std::span<PlacedEdge> sort_held() const {
    const auto bits = static_cast<unsigned>(
        std::bit_width(static_cast<uint64_t>(std::max(shape_.rows, shape_.columns) - 1)));
    const std::span<PlacedEdge> sorted =
        radix_sort(places_.first(held_), places_.subspan(run_, held_), bits, bits, pulse_);
    sort_each_pair(sorted, [&](PlacedEdge a, PlacedEdge b) { return record_of(a) < record_of(b); });
    return sorted;
  }

  void spill() {
    const int64_t per_pulse = edges_per_piece(words_);
    for (const PlacedEdge edge : sort_held()) {
      spill_.append_values(record_of(edge).words);
      if (++spilled_ % per_pulse == 0) pulse_();
    }
    held_ = 0;
  }

  void merge(const StoredArray& file, RecordOutlet& outlet) const {
    const int64_t count = (spilled_ + run_ - 1) / run_;
    const int64_t share = std::min(run_ / count, 32 * edges_per_piece(words_)) * words_;
    std::vector<RecordRun> runs(count);
    std::vector<RecordRun*> heap;
    for (int64_t i = 0; i < count; ++i) {
      runs[i] = {.buffer = records_.subspan(i * share, share),
                 .next = i * run_ * words_,
                 .end = std::min((i + 1) * run_, spilled_) * words_};
      if (runs[i].refill(file)) heap.push_back(&runs[i]);
      pulse_();
    }
    const auto head = [&](const RecordRun* run) {
      return EdgeRecord{run->unread.first(words_), shape_.valued};
    };
    const auto later = [&](const RecordRun* a, const RecordRun* b) { return head(b) < head(a); };
    std::ranges::make_heap(heap, later);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, later);
      RecordRun& run = *heap.back();
      outlet.put(head(&run));
      run.unread = run.unread.subspan(words_);
      if (run.refill(file)) {
        std::ranges::push_heap(heap, later);
      } else {
        heap.pop_back();
      }
    }
  }

  MatrixShape shape_;
  int64_t words_;
  int64_t run_;
  PageBuffer pages_;
  std::span<float> records_;
  std::span<PlacedEdge> places_;
  std::function<void()> pulse_;
  ArrayWriter spill_;
  int64_t held_ = 0;
  int64_t spilled_ = 0;
};

}  // namespace

std::unique_ptr<EdgeSorter> make_attributed_sorter(const MatrixShape& shape, int64_t memory,
                                                   std::shared_ptr<Disk> disk,
                                                   std::function<void()> pulse) {
  return std::make_unique<AttributedSorter>(shape, memory, std::move(disk), std::move(pulse));
}

SortNeeds attributed_sort_needs(const MatrixShape& shape, int64_t memory) {
  const int64_t run = records_per_run(shape, memory);
  return {.least_memory = fewest_records(shape) * held_record_bytes(shape),
          .memory = run * held_record_bytes(shape),
          .scratch_bytes = shape.entries > run ? shape.entries * record_bytes(shape) : 0};
}

}  // namespace hindsight
