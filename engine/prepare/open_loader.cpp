#include <algorithm>
#include <utility>

#include <hindsight/core/reorder.h>
#include <hindsight/engine/graph/feature_stores.h>
#include <hindsight/engine/graph/remote_features.h>
#include <hindsight/engine/prepare/open_loader.h>
#include <hindsight/engine/ranks/exchange_needs.h>

namespace hindsight {

namespace {

// Of this rank's nodes.
std::shared_ptr<const FeatureSource> features_in_ram(const OrderedDataset& dataset,
                                                     const Schema& schema, const Shard& nodes,
                                                     const Reporter& reporter) {
  const bool as_they_are = dataset.stored() == nullptr && !nodes.divided();
  if (schema.feature_entries) {
    if (as_they_are) return sparse_features(schema.feature_width, dataset.sparse_rows());
    return ram_features(dataset.sparse_rows()(nodes.own_within({0, nodes.rows()})),
                        nodes.own_rows());
  }
  const std::shared_ptr<RowStore> all = dataset.dense_rows();
  if (as_they_are) return store_features(all);
  const auto held = packed_store(nodes.own_rows(), schema.feature_width, schema.feature_type);
  const int64_t rows_at_once = std::max<int64_t>((1 << 21) / schema.feature_width, 1);
  for (NodeRange rows; rows.end < nodes.rows();) {
    rows = {rows.end,
            static_cast<NodeId>(std::min<int64_t>(rows.end + rows_at_once, nodes.rows()))};
    const std::vector<NodeId> own = nodes.own_within(rows);
    if (!own.empty()) copy_rows(*all, own, *held, nodes.place_of(own.front()));
    reporter.progress("loading features", rows.end, nodes.rows());
  }
  return store_features(held);
}

std::shared_ptr<const FeatureSource> features_on_disk(const PlacedGraph& placed,
                                                      const Schema& schema,
                                                      const CacheOptions& cache,
                                                      const Reporter& reporter) {
  const OrderedDataset& dataset = placed.dataset;
  if (schema.feature_entries) return sparse_features(schema.feature_width, dataset.sparse_rows());
  const std::shared_ptr<RowStore> in_runs = dataset.dense_rows();
  if (placed.placement.reads.anywhere) return store_features(in_runs, dataset.dense_rows(cache));
  if (!placed.batches.has_halos()) return store_features(in_runs);
  return store_features(
      in_runs, placed.stores->for_halos(dataset.stored()->dense_features(), schema.feature_width,
                                        schema.feature_type, reporter));
}

RowLookup lookup_in_order(FeatureLookup fetch, std::vector<NodeId> order) {
  return [fetch = std::move(fetch), order = std::move(order)](std::span<const NodeId> nodes) {
    std::vector<NodeId> asked(nodes.size());
    std::ranges::transform(nodes, asked.begin(), [&](NodeId node) { return order[node]; });
    return fetch(asked).values;
  };
}

std::shared_ptr<const FeatureSource> placed_features(const PlacedGraph& placed,
                                                     const GraphSource& source,
                                                     const TrainOptions& options) {
  const Schema schema = schema_of(source, options);
  const CacheOptions cache{disk_cache_policy(options, placed.placement.reads),
                           placed.placement.cached_rows};
  if (schema.fetched) {
    return store_features(
        lookup_store(lookup_in_order(source.feature_lookup, placed.dataset.order()), schema.nodes,
                     schema.feature_width, schema.feature_type, cache));
  }
  if (schema.feature_width == 0) return ram_features({}, source.num_nodes);
  if (placed.placement.features_on_disk)
    return features_on_disk(placed, schema, cache, options.reporter);
  return features_by_place(
      features_in_ram(placed.dataset, schema, *placed.shard(), options.reporter), placed.shard());
}

LoaderOptions loader_options(const ScalableGNN& model, const TrainOptions& options,
                             const Placement& placement) {
  return {.batch_size = placement.batch_size,
          .batching = placement.batching,
          .seed = options.seed,
          .edges = model.edge_rules(),
          .prefetch = prefetched_batches(options, placement),
          .accelerator = options.accelerator,
          .gpu_aggregation = options.gpu_aggregation,
          .kept_bytes = options.accelerator ? placement.resident_batch_bytes
                                            : kept_adjacency_bytes(options, placement),
          .unlabeled = options.unlabeled.value_or(Unlabeled::kKeep),
          .reach = model.num_layers() - 1,
          .halo_rate = options.halo_rate,
          .mixed_parts = model.uses_batch_statistics() || !model.buffers().empty(),
          .graph_on_device = placement.graph_on_device,
          .hot_feature_rows = placement.hot_feature_rows,
          .keep_sums = placement.keep_sums};
}

}  // namespace

SubgraphLoader open_loader(const PlacedGraph& placed, const GraphSource& source, Labels labels,
                           Splits splits, const SharedInputs& inputs, const ScalableGNN& model,
                           const TrainOptions& options) {
  std::vector<NodeId> order = placed.dataset.order();
  gather_rows_in_place(labels.values, labels.width(), order);
  for (auto* split : {&splits.train, &splits.val, &splits.test}) *split = renumbered(*split, order);

  const auto plain = placed_features(placed, source, options);
  const auto features =
      scaled_features(plain, inputs.scale, source.feature_bases, renumbered(source.rowless, order));
  GraphWiring wiring{.vectors = inputs.vectors, .task = inputs.task, .division = placed.shard()};
  if (wiring.vectors)
    wiring.vector_rows =
        wiring.vectors->vocabulary().rows_of(NodeIds(source, order), options.reporter);
  if (placed.division && source.feature_width > 0) {
    const Placement& placement = placed.placement;
    wiring.remote_features = std::make_shared<RemoteFeatures>(
        features, wiring.division,
        RemoteFeatures::Options{
            .sparse = source.feature_entries && !source.feature_lookup && !inputs.scale.densifies(),
            .type = remote_feature_type(options.storage.feature_type.value_or(RowType::kFp32),
                                        features != plain),
            .on_disk = placement.features_on_disk,
            .cache = {remote_cache_policy(options, placement.reads),
                      placement.cached_remote_rows}});
  }
  if (!source.user_ids.empty()) {
    for (NodeId& node : order) node = source.user_ids[node];
  }
  ClusteredGraph graph{.clusters = placed.dataset.clusters(),
                       .topology = placed.topology,
                       .features = features,
                       .labels = std::move(labels),
                       .splits = std::move(splits),
                       .user_ids = std::move(order),
                       .wiring = std::make_shared<const GraphWiring>(std::move(wiring))};
  return {std::make_shared<const ClusteredGraph>(std::move(graph)),
          loader_options(model, options, placed.placement), placed.batches};
}

}  // namespace hindsight
