#include <algorithm>
#include <utility>

#include <hindsight/core/reorder.h>
#include <hindsight/engine/graph/remote_features.h>
#include <hindsight/engine/prepare/placed_features.h>

namespace hindsight {
namespace {

std::shared_ptr<const FeatureSource> stored_sparse_features(const PlacedDataset& placed,
                                                            const Shard& nodes) {
  const DatasetFacts& facts = placed.stored->facts();
  if (placed.placement.features_on_disk) {
    return sparse_features(facts.feature_width, [stored = placed.stored](auto nodes) {
      return stored->sparse_features(nodes);
    });
  }
  return ram_features(placed.stored->sparse_features(nodes.own_within({0, facts.nodes})),
                      nodes.own_rows());
}

std::shared_ptr<const FeatureSource> stored_dense_features(const PlacedDataset& placed,
                                                           const Shard& nodes,
                                                           const Reporter& reporter) {
  const DatasetFacts& facts = placed.stored->facts();
  const int64_t width = facts.feature_width;
  const auto table =
      file_store(placed.stored->dense_features(), facts.nodes, width, facts.feature_type);
  if (placed.placement.features_on_disk) {
    if (placed.sampled_cache) {
      return store_features(table, file_store(placed.stored->dense_features(), facts.nodes, width,
                                               facts.feature_type, *placed.sampled_cache));
    }
    if (!placed.plan.has_halos()) return store_features(table);
    return store_features(table, placed.stores->for_halos(placed.stored->dense_features(), width,
                                                          facts.feature_type, reporter));
  }
  const auto in_ram = packed_store(nodes.own_rows(), width, facts.feature_type);
  const int64_t rows_at_once = std::max<int64_t>((1 << 21) / width, 1);
  for (NodeRange rows; rows.end < facts.nodes;) {
    rows = {rows.end, static_cast<NodeId>(std::min<int64_t>(rows.end + rows_at_once, facts.nodes))};
    const std::vector<NodeId> own = nodes.own_within(rows);
    if (!own.empty()) copy_rows(*table, own, *in_ram, nodes.place_of(own.front()));
    reporter.progress("loading features", rows.end, facts.nodes);
  }
  return store_features(in_ram);
}

std::shared_ptr<const FeatureSource> fetched_features(const PlacedDataset& placed,
                                                      const GraphSource& source) {
  auto lookup = [fetch = source.feature_lookup,
                 user_ids = placed.stored->user_ids()](std::span<const NodeId> nodes) {
    std::vector<NodeId> asked(nodes.size());
    std::ranges::transform(nodes, asked.begin(), [&](NodeId node) { return user_ids[node]; });
    return fetch(asked).values;
  };
  return store_features(lookup_store(std::move(lookup), source.num_nodes, source.feature_width,
                                     placed.stored->facts().feature_type,
                                     placed.sampled_cache.value_or(CacheOptions())));
}

std::shared_ptr<const FeatureSource> stored_features(const PlacedDataset& placed,
                                                     const GraphSource& source,
                                                     const Reporter& reporter) {
  if (source.feature_lookup) return fetched_features(placed, source);
  const DatasetFacts& facts = placed.stored->facts();
  if (facts.feature_width == 0) return ram_features({}, facts.nodes);
  const auto nodes =
      placed.division ? placed.division->nodes : std::make_shared<const Shard>(facts.nodes);
  auto features = facts.feature_entries ? stored_sparse_features(placed, *nodes)
                                        : stored_dense_features(placed, *nodes, reporter);
  if (!placed.division || placed.placement.features_on_disk) return features;
  return features_by_place(std::move(features), nodes);
}

}  // namespace

ClusteredGraph stored_graph(const PlacedDataset& placed, const GraphSource& source, Labels labels,
                            Splits splits, const Reporter& reporter) {
  std::vector<NodeId> user_ids = placed.stored->user_ids();
  gather_rows_in_place(labels.values, labels.width(), user_ids);
  for (auto* split : {&splits.train, &splits.val, &splits.test}) renumber_split(*split, user_ids);
  return {.clusters = placed.stored->clusters(),
          .topology = placed.topology,
          .features = stored_features(placed, source, reporter),
          .labels = std::move(labels),
          .splits = std::move(splits),
          .user_ids = std::move(user_ids),
          .shard = placed.division ? placed.division->nodes : nullptr};
}

}  // namespace hindsight
