
#include <hindsight/engine/graph/clustered_graph.h>
#include <hindsight/engine/ranks/shard.h>

namespace hindsight {

std::shared_ptr<const Shard> ClusteredGraph::shard() const {
  return division ? division : std::make_shared<const Shard>(num_nodes());
}

Ranks ClusteredGraph::ranks() const { return shard()->ranks(); }

}  // namespace hindsight
