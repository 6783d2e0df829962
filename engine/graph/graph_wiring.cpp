#include <hindsight/engine/graph/graph_wiring.h>

namespace hindsight {

const GraphWiring& wiring_of(const ClusteredGraph& graph) {
  static const GraphWiring none;
  return graph.wiring ? *graph.wiring : none;
}

std::shared_ptr<const Shard> shard_of(const ClusteredGraph& graph) {
  const auto& division = wiring_of(graph).division;
  return division ? division : std::make_shared<const Shard>(graph.num_nodes());
}

Ranks ranks_of(const ClusteredGraph& graph) { return shard_of(graph)->ranks(); }

}  // namespace hindsight
