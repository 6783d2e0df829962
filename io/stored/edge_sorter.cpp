#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/stored/attributed_sorter.h>
#include <hindsight/io/stored/edge_records.h>
#include <hindsight/io/stored/edge_sorter.h>

namespace hindsight {
namespace {

// So many edges fill whole blocks, with weights or without.
constexpr int64_t kAlignedEdges = 1024;

int64_t sorted_edge_bytes(const MatrixShape& shape) {
  return shape.valued ? sizeof(WeightedEdge) : sizeof(PlainEdge);
}

int64_t aligned_edges(int64_t edges) {
  return (edges + kAlignedEdges - 1) / kAlignedEdges * kAlignedEdges;
}

// The shortest run with which one merge is enough. The memory holds two runs, which leaves the
// merge a buffer of 4,096 edges for each.
int64_t shortest_run(EdgeId edges) {
  const auto root = static_cast<int64_t>(std::sqrt(2048 * static_cast<double>(edges)));
  return aligned_edges(std::max<int64_t>(std::min(root, edges), 1));
}

int64_t run_length(const MatrixShape& shape, int64_t memory) {
  const int64_t fitting = memory / (2 * sorted_edge_bytes(shape)) / kAlignedEdges * kAlignedEdges;
  return std::max(std::min(fitting, aligned_edges(shape.entries)), shortest_run(shape.entries));
}

// Turns sorted records back into chunks.
template <typename Edge>
class EdgeOutlet {
 public:
  explicit EdgeOutlet(const TakeEdges& take)
      : take_(take), sources_(kEdges), targets_(kEdges), weights_(Edge::kWeighted ? kEdges : 0) {}

  void put(Edge edge) {
    sources_[count_] = static_cast<NodeId>(edge.source);
    targets_[count_] = static_cast<NodeId>(edge.target);
    if constexpr (Edge::kWeighted) weights_[count_] = edge.weight;
    if (++count_ == kEdges) flush();
  }

  void flush() {
    take_({.sources = std::span(sources_).first(count_),
           .targets = std::span(targets_).first(count_),
           .weights = std::span(weights_).first(Edge::kWeighted ? count_ : 0)});
    count_ = 0;
  }

 private:
  static constexpr size_t kEdges = 8192;

  const TakeEdges& take_;
  std::vector<NodeId> sources_;
  std::vector<NodeId> targets_;
  std::vector<float> weights_;
  size_t count_ = 0;
};

// Reads one run of a scratch file through its share of the memory.
template <typename Edge>
struct RunReader {
  std::span<Edge> buffer;
  EdgeId next = 0;
  EdgeId end = 0;
  std::span<Edge> unread;

  bool read(const BlockFile& file, Edge& edge) {
    if (unread.empty()) {
      if (next == end) return false;
      unread = buffer.first(std::min(std::ssize(buffer), end - next));
      file.read(next * int64_t{sizeof(Edge)}, std::as_writable_bytes(unread));
      next += std::ssize(unread);
    }
    edge = unread.front();
    unread = unread.subspan(1);
    return true;
  }
};

template <typename Edge>
class RunSorter final : public EdgeSorter {
 public:
  RunSorter(const MatrixShape& shape, int64_t memory, std::shared_ptr<Disk> disk,
            std::function<void()> pulse)
      : shape_(shape),
        run_(run_length(shape, memory)),
        pages_(2 * run_ * kEdgeBytes),
        memory_(reinterpret_cast<Edge*>(pages_.data()), 2 * run_),
        pulse_(std::move(pulse)) {
    if (shape.entries > run_) {
      file_ = BlockFile::scratch(std::move(disk), shape.entries * kEdgeBytes);
    }
  }

  void add(const EdgeChunk& edges) override {
    if (spilled_ + held_ + std::ssize(edges.sources) > shape_.entries) {
      throw Error("EdgeSorter: got more than the {} edges announced", shape_.entries);
    }
    for (size_t i = 0; i < edges.sources.size(); ++i) {
      if (held_ == run_) spill();
      Edge& edge = memory_[held_++];
      edge.source = static_cast<uint32_t>(edges.sources[i]);
      edge.target = static_cast<uint32_t>(edges.targets[i]);
      if constexpr (Edge::kWeighted) edge.weight = edges.weights[i];
    }
  }

  void drain(const TakeEdges& take) override {
    EdgeOutlet<Edge> outlet(take);
    if (spilled_ == 0) {
      for (const Edge edge : sort_held()) outlet.put(edge);
    } else {
      spill();
      merge(outlet);
    }
    outlet.flush();
  }

 private:
  static constexpr int64_t kEdgeBytes = sizeof(Edge);
  static constexpr int64_t kEdgesPerCall = int64_t{1} << 20;

  std::span<Edge> sort_held() const {
    const auto bits = [](int64_t count) {
      return static_cast<unsigned>(std::bit_width(static_cast<uint64_t>(count - 1)));
    };
    if (held_ == 0) return {};
    return radix_sort(memory_.first(held_), memory_.subspan(run_, held_), bits(shape_.columns),
                      bits(shape_.rows), pulse_);
  }

  void spill() {
    const std::span<const Edge> sorted = sort_held();
    for (int64_t first = 0; first < held_; first += kEdgesPerCall) {
      file_->write((spilled_ + first) * kEdgeBytes,
                   std::as_bytes(sorted.subspan(first, std::min(kEdgesPerCall, held_ - first))));
      pulse_();
    }
    spilled_ += std::exchange(held_, 0);
  }

  void merge(EdgeOutlet<Edge>& outlet) const {
    struct Head {
      Edge edge;
      RunReader<Edge>* run;
    };
    const int64_t count = (spilled_ + run_ - 1) / run_;
    const int64_t share = std::min(std::ssize(memory_) / count, kEdgesPerCall);
    std::vector<RunReader<Edge>> runs(count);
    std::vector<Head> heap(count);
    for (int64_t i = 0; i < count; ++i) {
      runs[i] = {.buffer = memory_.subspan(i * share, share),
                 .next = i * run_,
                 .end = std::min((i + 1) * run_, spilled_)};
      heap[i].run = &runs[i];
      runs[i].read(*file_, heap[i].edge);
      pulse_();
    }
    std::ranges::sort(heap, std::less(), &Head::edge);
    while (!heap.empty()) {
      Head head = heap.front();
      outlet.put(head.edge);
      if (!head.run->read(*file_, head.edge)) {
        head = heap.back();
        heap.pop_back();
      }
      if (!heap.empty()) replace_least(heap, head);
    }
  }

  // Half the work of std::pop_heap followed by std::push_heap.
  template <typename Head>
  static void replace_least(std::vector<Head>& heap, Head head) {
    size_t hole = 0;
    for (size_t child = 1; child < heap.size(); child = (2 * hole) + 1) {
      if (child + 1 < heap.size() && heap[child + 1].edge < heap[child].edge) ++child;
      if (!(heap[child].edge < head.edge)) break;
      heap[hole] = heap[child];
      hole = child;
    }
    heap[hole] = head;
  }

  MatrixShape shape_;
  int64_t run_;
  PageBuffer pages_;
  std::span<Edge> memory_;
  std::function<void()> pulse_;
  std::shared_ptr<BlockFile> file_;
  int64_t held_ = 0;
  int64_t spilled_ = 0;
};

}  // namespace

std::unique_ptr<EdgeSorter> EdgeSorter::make(const MatrixShape& shape, int64_t memory,
                                             std::shared_ptr<Disk> disk,
                                             std::function<void()> pulse) {
  if (shape.attribute_width > 0) {
    return make_attributed_sorter(shape, memory, std::move(disk), std::move(pulse));
  }
  if (shape.valued) {
    return std::make_unique<RunSorter<WeightedEdge>>(shape, memory, std::move(disk),
                                                     std::move(pulse));
  }
  return std::make_unique<RunSorter<PlainEdge>>(shape, memory, std::move(disk), std::move(pulse));
}

SortNeeds EdgeSorter::needs(const MatrixShape& shape, int64_t memory) {
  if (shape.attribute_width > 0) return attributed_sort_needs(shape, memory);
  const int64_t bytes = sorted_edge_bytes(shape);
  const int64_t run = run_length(shape, memory);
  return {.least_memory = 2 * shortest_run(shape.entries) * bytes,
          .memory = 2 * run * bytes,
          .scratch_bytes = shape.entries > run ? shape.entries * bytes : 0};
}

}  // namespace hindsight
