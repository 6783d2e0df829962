#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/engine/graph/clustered_graph.h>
#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/graph/feature_scale.h>
#include <hindsight/engine/embeddings/vocabulary.h>
#include <hindsight/io/source/feature_rows.h>

namespace hindsight {

Ranks ClusteredGraph::ranks() const { return shard ? shard->ranks() : Ranks(); }

std::shared_ptr<const ClusteredGraph> clustered(Dataset permuted, Clusters clusters) {
  return clustered(std::move(permuted), std::move(clusters), nullptr);
}

std::shared_ptr<const ClusteredGraph> clustered(Dataset permuted, Clusters clusters,
                                                std::shared_ptr<EmbeddingTable> table,
                                                const Reporter& reporter) {
  check_runnable(permuted);
  if (!table && ids_per_node(permuted.features.width, permuted.id_features.width) > 0) {
    throw InputError("{} has {}, so `clustered` needs an EmbeddingTable for it", permuted.name,
                     permuted.id_features.width > 0 ? "id features" : "no node features");
  }
  std::vector<NodeId> table_rows;
  if (table) table_rows = table->vocabulary().rows_of(NodeIds(permuted), reporter);
  const NodeId nodes = permuted.num_nodes();
  auto features =
      scaled_features(ram_features(std::move(permuted.features), nodes), {}, permuted.feature_bases,
                      rowless_nodes(permuted.rowless, permuted.user_ids));
  return std::make_shared<const ClusteredGraph>(
      ClusteredGraph{.clusters = std::move(clusters),
                     .topology = std::make_shared<const Graph>(std::move(permuted.graph)),
                     .features = std::move(features),
                     .labels = std::move(permuted.labels),
                     .splits = std::move(permuted.splits),
                     .user_ids = std::move(permuted.user_ids),
                     .table = std::move(table),
                     .table_rows = std::move(table_rows)});
}

void check_runnable(const Dataset& data) {
  validate(data);
  if (data.num_nodes() == 0) throw InputError("{} has no nodes", data.name);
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
