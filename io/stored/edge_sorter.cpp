#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/arrays/attributes.h>
#include <hindsight/io/stored/edge_records.h>
#include <hindsight/io/stored/edge_sorter.h>
#include <hindsight/io/stored/stored_array.h>

namespace hindsight {
namespace {

// What an edge takes in the scratch file, and in RAM while its run is sorted.
int64_t record_bytes(const MatrixShape& shape) {
  return EdgeRecord::words_for(shape) * int64_t{sizeof(float)};
}

int64_t held_record_bytes(const MatrixShape& shape) {
  const int64_t bytes = record_bytes(shape);
  return shape.attribute_width > 0 ? bytes + (2 * int64_t{sizeof(PlacedEdge)}) : 2 * bytes;
}

// The shortest run with which one merge is enough. For each run it leaves the merge 4,096 plain
// edges, or of those with attributes 32 KiB and at least one.
int64_t shortest_run(const MatrixShape& shape) {
  const int64_t share = shape.attribute_width > 0 ? ((32 << 10) / record_bytes(shape)) + 1 : 2048;
  const double root = std::sqrt(static_cast<double>(share) * static_cast<double>(shape.entries));
  return std::max<int64_t>(std::min(static_cast<int64_t>(root) + 1, shape.entries), 1);
}

int64_t run_length(const MatrixShape& shape, int64_t memory) {
  const int64_t fitting = memory / held_record_bytes(shape);
  return std::max(std::min({fitting, shape.entries, int64_t{UINT32_MAX}}), shortest_run(shape));
}

// Turns sorted records back into chunks.
class EdgeOutlet {
 public:
  EdgeOutlet(const TakeEdges& take, const MatrixShape& shape)
      : take_(take),
        shape_(shape),
        sources_(std::min<int64_t>(edges_per_piece(shape.attribute_width), 8192)),
        targets_(sources_.size()),
        weights_(sources_.size()),
        attributes_(sources_.size() * shape.attribute_width) {}

  void put(PlainEdge edge) {
    sources_[count_] = static_cast<NodeId>(edge.source);
    targets_[count_] = static_cast<NodeId>(edge.target);
    if (++count_ == sources_.size()) flush();
  }

  void put(WeightedEdge edge) {
    weights_[count_] = edge.weight;
    put(PlainEdge{edge.source, edge.target});
  }

  void put(const EdgeRecord& record) {
    copy_attribute_row(record.attributes(), &attributes_[count_ * shape_.attribute_width]);
    put(WeightedEdge{record.ids(), record.weight()});
  }

  void flush() {
    take_({.sources = std::span(sources_).first(count_),
           .targets = std::span(targets_).first(count_),
           .weights = std::span(weights_).first(shape_.valued ? count_ : 0),
           .attributes = std::span(attributes_).first(count_ * shape_.attribute_width)});
    count_ = 0;
  }

 private:
  const TakeEdges& take_;
  MatrixShape shape_;
  std::vector<NodeId> sources_;
  std::vector<NodeId> targets_;
  std::vector<float> weights_;
  std::vector<float> attributes_;
  size_t count_ = 0;
};

// Reads one run of a scratch file through its share of the memory.
template <typename Word>
struct RunReader {
  std::span<Word> buffer;
  int64_t next = 0;
  int64_t end = 0;
  std::span<Word> unread;

  bool ended() const { return unread.empty() && next == end; }

  // They last until the next call.
  std::span<const Word> read(const StoredArray& file, int64_t words) {
    if (unread.empty()) {
      unread = buffer.first(std::min(std::ssize(buffer), end - next));
      file.read(std::exchange(next, next + std::ssize(unread)), unread);
    }
    return std::exchange(unread, unread.subspan(words)).first(words);
  }
};

// An `Edge` is what is sorted. Without attributes, it is also the one word of its own record.
template <typename Edge>
class RunSorter final : public EdgeSorter {
  static constexpr bool kPlaced = std::is_same_v<Edge, PlacedEdge>;
  using Word = std::conditional_t<kPlaced, float, Edge>;
  using Record = std::conditional_t<kPlaced, EdgeRecord, Edge>;

 public:
  RunSorter(const MatrixShape& shape, int64_t memory, std::shared_ptr<Disk> disk,
            std::function<void()> pulse)
      : shape_(shape),
        run_(run_length(shape, memory)),
        pages_(run_ * held_record_bytes(shape)),
        edges_(reinterpret_cast<Edge*>(pages_.data()), 2 * run_),
        records_(reinterpret_cast<Word*>(pages_.data() + (kPlaced ? edges_.size_bytes() : 0)),
                 (kPlaced ? words() : 2) * run_),
        pulse_(std::move(pulse)),
        spill_(
            {.file = shape.entries > run_
                         ? BlockFile::scratch(std::move(disk), shape.entries * record_bytes(shape))
                         : nullptr}) {}

  void add(const EdgeChunk& edges) override {
    if (spilled_ + held_ + std::ssize(edges.sources) > shape_.entries) {
      throw Error("EdgeSorter: got more than the {} edges announced", shape_.entries);
    }
    for (int64_t i = 0; i < std::ssize(edges.sources); ++i, ++held_) {
      if (held_ == run_) spill();
      Edge& edge = edges_[held_];
      edge.source = static_cast<uint32_t>(edges.sources[i]);
      edge.target = static_cast<uint32_t>(edges.targets[i]);
      if constexpr (Edge::kWeighted) edge.weight = edges.weights[i];
      if constexpr (kPlaced) {
        edge.place = static_cast<uint32_t>(held_);
        float* record = &records_[held_ * words()];
        std::memcpy(record, static_cast<const PlainEdge*>(&edge), sizeof(PlainEdge));
        record += EdgeRecord::kIdWords;
        if (shape_.valued) *record++ = edges.weights[i];
        copy_attribute_row(attribute_row(edges.attributes, shape_.attribute_width, i), record);
      }
    }
  }

  void drain(const TakeEdges& take) override {
    EdgeOutlet outlet(take, shape_);
    if (spilled_ == 0) {
      for (const Edge& edge : sort_held()) outlet.put(record_in(words_of(edge)));
    } else {
      spill();
      merge(spill_.finish(), outlet);
    }
    outlet.flush();
  }

 private:
  struct Head {
    Record record;
    RunReader<Word>* run;
  };

  int64_t words() const { return kPlaced ? EdgeRecord::words_for(shape_) : 1; }
  // So many records are read or written between two pulses.
  int64_t per_call() const { return std::max<int64_t>((1 << 20) / words(), 1); }

  std::span<const Word> words_of(const Edge& edge) const {
    if constexpr (kPlaced) {
      return records_.subspan(edge.place * words(), words());
    } else {
      return {&edge, 1};
    }
  }

  Record record_in(std::span<const Word> own) const {
    if constexpr (kPlaced) {
      return {own, shape_.valued};
    } else {
      return own.front();
    }
  }

  std::span<Edge> sort_held() const {
    const auto bits = [](int64_t count) {
      return static_cast<unsigned>(std::bit_width(static_cast<uint64_t>(count - 1)));
    };
    if (held_ == 0) return {};
    const std::span<Edge> sorted = radix_sort(edges_.first(held_), edges_.subspan(run_, held_),
                                              bits(shape_.columns), bits(shape_.rows), pulse_);
    const auto less = [&](const Edge& a, const Edge& b) {
      return record_in(words_of(a)) < record_in(words_of(b));
    };
    if constexpr (kPlaced || Edge::kWeighted) sort_each_pair(sorted, less);
    return sorted;
  }

  void spill() {
    for (std::span<const Edge> left = sort_held(); !left.empty(); pulse_()) {
      const std::span<const Edge> some = left.first(std::min(std::ssize(left), per_call()));
      if constexpr (kPlaced) {
        for (const Edge& edge : some) spill_.append_values(words_of(edge));
      } else {
        spill_.append_values(some);
      }
      left = left.subspan(some.size());
    }
    spilled_ += std::exchange(held_, 0);
  }

  void merge(const StoredArray& file, EdgeOutlet& outlet) const {
    const int64_t count = (spilled_ + run_ - 1) / run_;
    const int64_t share = std::min(std::ssize(records_) / count / words(), per_call()) * words();
    std::vector<RunReader<Word>> runs(count);
    std::vector<Head> heap;
    for (int64_t i = 0; i < count; ++i) {
      runs[i] = {.buffer = records_.subspan(i * share, share),
                 .next = i * run_ * words(),
                 .end = std::min((i + 1) * run_, spilled_) * words()};
      heap.push_back({record_in(runs[i].read(file, words())), &runs[i]});
      pulse_();
    }
    std::ranges::sort(heap, std::less(), &Head::record);
    while (!heap.empty()) {
      Head head = heap.front();
      outlet.put(head.record);
      if (head.run->ended()) {
        head = heap.back();
        heap.pop_back();
      } else {
        head.record = record_in(head.run->read(file, words()));
      }
      if (!heap.empty()) replace_least(heap, head);
    }
  }

  // Half the work of std::pop_heap followed by std::push_heap.
  static void replace_least(std::vector<Head>& heap, Head head) {
    size_t hole = 0;
    for (size_t child = 1; child < heap.size(); child = (2 * hole) + 1) {
      if (child + 1 < heap.size() && heap[child + 1].record < heap[child].record) ++child;
      if (!(heap[child].record < head.record)) break;
      heap[hole] = heap[child];
      hole = child;
    }
    heap[hole] = head;
  }

  MatrixShape shape_;
  int64_t run_;
  PageBuffer pages_;
  std::span<Edge> edges_;    ///< A run, and as much room to sort it in.
  std::span<Word> records_;  ///< Those of the run, and later the buffers of the merge.
  std::function<void()> pulse_;
  ArrayWriter spill_;
  int64_t held_ = 0;
  int64_t spilled_ = 0;
};

}  // namespace

std::unique_ptr<EdgeSorter> EdgeSorter::make(const MatrixShape& shape, int64_t memory,
                                             std::shared_ptr<Disk> disk,
                                             std::function<void()> pulse) {
  if (shape.attribute_width > 0) {
    return std::make_unique<RunSorter<PlacedEdge>>(shape, memory, std::move(disk),
                                                   std::move(pulse));
  }
  if (shape.valued) {
    return std::make_unique<RunSorter<WeightedEdge>>(shape, memory, std::move(disk),
                                                     std::move(pulse));
  }
  return std::make_unique<RunSorter<PlainEdge>>(shape, memory, std::move(disk), std::move(pulse));
}

SortNeeds EdgeSorter::needs(const MatrixShape& shape, int64_t memory) {
  const int64_t run = run_length(shape, memory);
  return {.least_memory = shortest_run(shape) * held_record_bytes(shape),
          .memory = run * held_record_bytes(shape),
          .scratch_bytes = shape.entries > run ? shape.entries * record_bytes(shape) : 0};
}

}  // namespace hindsight
