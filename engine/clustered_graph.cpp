#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/engine/clustered_graph.h>

namespace hindsight {

std::shared_ptr<const ClusteredGraph> clustered(Dataset permuted, Clusters clusters) {
  check_runnable(permuted);
  const NodeId nodes = permuted.num_nodes();
  return std::make_shared<const ClusteredGraph>(
      ClusteredGraph{.clusters = std::move(clusters),
                     .topology = std::make_shared<const Graph>(std::move(permuted.graph)),
                     .features = ram_features(std::move(permuted.features), nodes),
                     .labels = std::move(permuted.labels),
                     .splits = std::move(permuted.splits),
                     .user_ids = std::move(permuted.user_ids)});
}

void check_runnable(const Dataset& data) {
  validate(data);
  if (data.num_nodes() == 0) throw InputError("{} has no nodes", data.name);
  if (data.features.width == 0) throw InputError("{} has no node features", data.name);
}

std::vector<int64_t> rows_among(const std::vector<NodeId>& nodes,
                                const std::vector<NodeRange>& batch) {
  std::vector<int64_t> rows;
  int64_t first_row = 0;
  auto node = nodes.begin();
  for (const NodeRange& range : batch) {
    node = std::lower_bound(node, nodes.end(), range.begin);
    for (; node != nodes.end() && *node < range.end; ++node) {
      rows.push_back(first_row + (*node - range.begin));
    }
    first_row += range.size();
  }
  return rows;
}

}  // namespace hindsight
