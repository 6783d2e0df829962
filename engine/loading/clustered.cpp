
#include <hindsight/core/error.h>
#include <hindsight/engine/embeddings/vocabulary.h>
#include <hindsight/engine/graph/feature_stores.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/io/source/feature_rows.h>

namespace hindsight {

std::shared_ptr<const ClusteredGraph> clustered(Dataset permuted, Clusters clusters,
                                                std::shared_ptr<EmbeddingTable> table,
                                                const Reporter& reporter) {
  validate(permuted);
  const NodeId nodes = permuted.num_nodes();
  if (nodes == 0) throw InputError("{} has no nodes", permuted.name);
  if (!table && ids_per_node(permuted.features.width, permuted.id_features.width) > 0) {
    throw InputError("{} has {}, so `clustered` needs an EmbeddingTable for it", permuted.name,
                     permuted.id_features.width > 0 ? "id features" : "no node features");
  }
  std::vector<NodeId> embedding_rows;
  if (table) embedding_rows = table->vocabulary().rows_of(NodeIds(permuted), reporter);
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
                     .embedding = std::move(table),
                     .embedding_rows = std::move(embedding_rows)});
}

}  // namespace hindsight
