#include <algorithm>
#include <atomic>
#include <limits>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/error.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/core/parallel.h>

namespace hindsight {

NodeId checked_node_count(int64_t count) {
  // One id is kept back so that `node + 1` never overflows.
  constexpr int64_t kMost = std::numeric_limits<NodeId>::max() - 1;
  if (count < 0) throw InputError("a graph cannot have {} nodes", count);
  if (count > kMost) {
    throw InputError(
        "the graph has {} nodes, but node ids are 32-bit and number at most {}; split the graph",
        count, kMost);
  }
  return static_cast<NodeId>(count);
}

EdgeBlock Topology::incoming_of(std::span<const NodeId> nodes) const {
  struct Copy {
    std::vector<EdgeId> offsets{0};
    std::vector<NodeId> sources;
    std::vector<float> weights;
  };
  const auto copy = std::make_shared<Copy>();
  for (const NodeRange run : runs_of(nodes)) {
    const EdgeBlock edges = incoming(run);
    const EdgeId shift = copy->offsets.back() - edges.offsets.front();
    for (const EdgeId offset : edges.offsets.subspan(1)) copy->offsets.push_back(offset + shift);
    copy->sources.insert(copy->sources.end(), edges.sources.begin(), edges.sources.end());
    copy->weights.insert(copy->weights.end(), edges.weights.begin(), edges.weights.end());
  }
  return {copy->offsets, copy->sources, copy->weights, copy};
}

Graph::Graph(std::vector<EdgeId> offsets, std::vector<NodeId> sources, std::vector<float> weights,
             EdgeAttributes attributes)
    : offsets_(std::move(offsets)),
      sources_(std::move(sources)),
      weights_(std::move(weights)),
      attributes_(std::move(attributes)) {
  if (offsets_.empty() || offsets_.front() != 0 || offsets_.back() != std::ssize(sources_) ||
      !std::ranges::is_sorted(offsets_)) {
    throw InputError("Graph: offsets must rise from 0 to the number of edges, {}", sources_.size());
  }
  if (!weights_.empty() && weights_.size() != sources_.size()) {
    throw InputError("Graph: got {} weights for {} edges", weights_.size(), sources_.size());
  }
  if (attributes_.width < 0 || std::ssize(attributes_.values) != num_edges() * attributes_.width) {
    throw InputError("Graph: got {} attribute values for {} edges with {} each",
                     attributes_.values.size(), sources_.size(), attributes_.width);
  }
  const NodeId nodes = checked_node_count(std::ssize(offsets_) - 1);

  // The edges equal their reverses exactly when the two hash sums agree (but for a chance of
  // 2^-64), which takes one sequential pass instead of a transpose.
  std::atomic<uint64_t> imbalance = 0;
  parallel_for_rows(offsets_, 1 << 16, [&](int64_t begin, int64_t end) {
    uint64_t difference = 0;
    for (int64_t target = begin; target < end; ++target) {
      for (EdgeId edge = offsets_[target]; edge < offsets_[target + 1]; ++edge) {
        const NodeId source = sources_[edge];
        if (source < 0 || source >= nodes) {
          throw InputError("Graph: node {} has an edge from node {}, but ids run from 0 to {}",
                           target, source, nodes - 1);
        }
        difference += edge_imbalance(source, static_cast<NodeId>(target),
                                     weights_.empty() ? 0 : weights_[edge], {});
      }
    }
    imbalance += difference;
  });
  symmetric_ = imbalance == 0;
}

EdgeBlock Graph::incoming(NodeRange nodes) const {
  return EdgeBlock{offsets_, sources_, weights_}.slice(nodes.begin, nodes.size());
}

EdgeAttributes Graph::incoming_attributes(NodeRange nodes) const {
  const auto row_of = [&](NodeId node) {
    return attributes_.values.begin() + (offsets_[node] * attributes_.width);
  };
  return {attributes_.width, {row_of(nodes.begin), row_of(nodes.end)}};
}

}  // namespace hindsight
