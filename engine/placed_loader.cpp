#include <utility>

#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/graph/feature_scale.h>
#include <hindsight/engine/placed_loader.h>
#include <hindsight/engine/ranks/exchange_needs.h>
#include <hindsight/engine/graph/remote_features.h>
#include <hindsight/engine/prepare/placed_features.h>
#include <hindsight/engine/embeddings/vocabulary.h>
#include <hindsight/io/source/feature_rows.h>

namespace hindsight {

LoaderOptions loader_options(const ScalableGNN& model, const TrainOptions& options,
                             const Placement& placement) {
  const bool gas = options.method == Method::kGas;
  return {.batch_size = placement.batch_size,
          .batching = placement.batching,
          .seed = options.seed,
          .edges = model.edge_rules(),
          .prefetch = prefetched_batches(options, placement),
          .accelerator = options.accelerator,
          .gpu_aggregation = options.gpu_aggregation,
          .kept_bytes = kept_adjacency_bytes(options, placement),
          .unlabeled = gas ? options.unlabeled.value_or(Unlabeled::kKeep) : Unlabeled::kKeep,
          .reach = model.num_layers() - 1,
          .halo_rate = gas ? options.halo_rate : 1,
          .mixed_parts = model.uses_batch_statistics() || !model.buffers().empty()};
}

SubgraphLoader open_loader(const PlacedDataset& placed, const GraphSource& source, Labels labels,
                           Splits splits, const SharedInputs& inputs, const ScalableGNN& model,
                           const TrainOptions& options) {
  ClusteredGraph graph =
      stored_graph(placed, source, std::move(labels), std::move(splits), options.reporter);
  graph.table = inputs.table;
  if (graph.table) {
    graph.table_rows =
        graph.table->vocabulary().rows_of(NodeIds(source, graph.user_ids), options.reporter);
  }
  const std::shared_ptr<const FeatureSource> plain = graph.features;
  graph.features = scaled_features(plain, inputs.scale, source.feature_bases,
                                   rowless_nodes(source.rowless, graph.user_ids));
  if (graph.shard && graph.features->width() > 0) {
    const DatasetFacts& facts = placed.stored->facts();
    graph.remote_features = std::make_shared<RemoteFeatures>(
        graph.features, graph.shard,
        RemoteFeatures::Options{
            .sparse = facts.feature_entries && !inputs.scale.densifies(),
            .type = remote_feature_type(facts.feature_type, graph.features != plain),
            .on_disk = placed.placement.features_on_disk,
            .cache = {feature_cache_policy(options), placed.placement.cached_remote_rows}});
  }
  return {std::make_shared<const ClusteredGraph>(std::move(graph)),
          loader_options(model, options, placed.placement), placed.plan};
}

}  // namespace hindsight
