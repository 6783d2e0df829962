
#include <hindsight/core/error.h>
#include <hindsight/core/reorder.h>
#include <hindsight/engine/embeddings/learned_vectors.h>
#include <hindsight/engine/embeddings/vocabulary.h>
#include <hindsight/engine/graph/feature_stores.h>
#include <hindsight/engine/loading/loader.h>

namespace hindsight {

std::shared_ptr<const ClusteredGraph> clustered(Dataset permuted, Clusters clusters,
                                                const std::shared_ptr<EmbeddingTable>& embedding,
                                                const Reporter& reporter) {
  validate(permuted);
  const NodeId nodes = permuted.num_nodes();
  if (nodes == 0) throw InputError("{} has no nodes", permuted.name);
  if (!embedding && ids_per_node(permuted.features.width, permuted.id_features.width) > 0) {
    throw InputError("{} has {}, so `clustered` needs an EmbeddingTable for it", permuted.name,
                     permuted.id_features.width > 0 ? "id features" : "no node features");
  }
  GraphWiring wiring{.vectors = embedding ? embedding->state() : nullptr};
  if (embedding)
    wiring.vector_rows = wiring.vectors->vocabulary().rows_of(NodeIds(permuted), reporter);
  auto features =
      scaled_features(ram_features(std::move(permuted.features), nodes), {}, permuted.feature_bases,
                      renumbered(permuted.rowless, permuted.user_ids));
  return std::make_shared<const ClusteredGraph>(
      ClusteredGraph{.clusters = std::move(clusters),
                     .topology = std::make_shared<const Graph>(std::move(permuted.graph)),
                     .features = std::move(features),
                     .labels = std::move(permuted.labels),
                     .splits = std::move(permuted.splits),
                     .user_ids = std::move(permuted.user_ids),
                     .wiring = std::make_shared<const GraphWiring>(std::move(wiring))});
}

}  // namespace hindsight
