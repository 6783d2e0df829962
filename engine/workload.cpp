#include <algorithm>
#include <cmath>

#include <hindsight/engine/workload.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {
namespace {

// How many of `nodes` are hit by so many random `draws`.
double distinct_among(double nodes, double draws) {
  return nodes > 0 ? -nodes * std::expm1(-draws / nodes) : 0;
}

}  // namespace

int64_t GraphSize::topology_bytes() const { return (8 * nodes) + (edges * (weighted ? 8 : 4)); }

int64_t GraphSize::feature_bytes() const {
  if (feature_entries) return 8 * (nodes + *feature_entries);
  return nodes * row_bytes(feature_type, feature_width);
}

int64_t GraphSize::batch_feature_bytes(int64_t rows) const {
  if (feature_entries) return 8 * rows * (2 + (*feature_entries / nodes));
  return 4 * rows * feature_width;
}

CutSizes estimated_cut(const GraphSize& graph, int64_t parts) {
  const int64_t clusters = std::min(parts, graph.nodes);
  const auto nodes = static_cast<double>(graph.nodes);
  const double cut_edges = clusters > 1 ? static_cast<double>(graph.edges) / 4 : 0;
  const auto batches = [=](int64_t batch_size, Batching) {
    constexpr double kLargestOverMean = 1.1;
    const double share =
        std::min(static_cast<double>(batch_size) / static_cast<double>(clusters), 1.0);
    const double halo = distinct_among(nodes * (1 - share), cut_edges * share * (1 - share));
    return BatchSizes{.count = (clusters + batch_size - 1) / batch_size,
                      .own = std::llround(nodes * std::min(share * kLargestOverMean, 1.0)),
                      .halo = std::llround(halo * kLargestOverMean),
                      .all_halos = std::llround(halo / share)};
  };
  return {.clusters = clusters,
          .shared_nodes = std::llround(distinct_among(nodes, cut_edges)),
          .cluster_halos = batches(1, Batching::kFixed).all_halos,
          .batches = batches};
}

CutSizes measured_cut(const BatchPlan& plan, const PartitionStats& stats) {
  const auto batches = [plan](int64_t batch_size, Batching batching) {
    const BatchPlan batched = plan.with({.batch_size = batch_size, .batching = batching});
    BatchSizes sizes{.count = batched.num_batches()};
    for (const BatchPlan::Group& group : batched.groups(0)) {
      const BatchNodes nodes = batched.nodes(group);
      sizes.own = std::max(sizes.own, std::ssize(nodes.own));
      sizes.halo = std::max(sizes.halo, std::ssize(nodes.halo));
      sizes.all_halos += std::ssize(nodes.halo);
    }
    // Other epochs draw other groups, but the plan's own bound is far above any likely one.
    sizes.own = std::min(sizes.own + (sizes.own / 8), batched.max_own());
    sizes.halo = std::min(sizes.halo + (sizes.halo / 4), batched.max_halo());
    return sizes;
  };
  CutSizes sizes{.clusters = stats.parts,
                 .cluster_halos = std::llround(stats.mean_halo * stats.parts),
                 .batches = batches};
  for (int32_t cluster = 0; cluster < stats.parts; ++cluster) {
    sizes.shared_nodes += plan.shared_prefix(cluster);
  }
  return sizes;
}

}  // namespace hindsight
