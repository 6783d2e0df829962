#include <hindsight/core/graph.h>
#include <hindsight/core/node_runs.h>

namespace hindsight {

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

}  // namespace hindsight
