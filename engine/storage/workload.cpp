#include <algorithm>
#include <cmath>
#include <numeric>

#include <hindsight/core/progress.h>
#include <hindsight/engine/storage/workload.h>

namespace hindsight {
namespace {

// How many of `nodes` are hit by so many random `draws`.
double distinct_among(double nodes, double draws) {
  return nodes > 0 ? -nodes * std::expm1(-draws / nodes) : 0;
}

}  // namespace

CutSizes estimated_cut(const Schema& graph, int64_t parts, int ranks) {
  const int64_t clusters = std::min(parts, graph.nodes);
  const auto nodes = static_cast<double>(graph.nodes);
  const auto edges = static_cast<double>(graph.edges);
  const double cut_edges = clusters > 1 ? edges / 4 : 0;
  constexpr double kLargestOverMean = 1.1;
  const double held =
      std::min(kLargestOverMean / static_cast<double>(std::min<int64_t>(ranks, clusters)), 1.0);
  const auto batches = [=](int64_t batch_size, Batching) {
    const int64_t part = (batch_size + ranks - 1) / ranks;
    batch_size = std::max<int64_t>(batch_size, ranks);
    const double share = std::min(static_cast<double>(part) / static_cast<double>(clusters), 1.0);
    const double halo = distinct_among(nodes * (1 - share), cut_edges * share * (1 - share));
    const double largest = std::min(share * kLargestOverMean, 1.0);
    const BatchShape most{std::llround(nodes * largest), std::llround(halo * kLargestOverMean),
                          std::llround(edges * largest)};
    return BatchSizes{.count = (clusters + batch_size - 1) / batch_size,
                      .largest = most,
                      .all_halos = std::llround(halo / share / ranks),
                      .largest_transfer = std::max(most.own, most.halo)};
  };
  return {.clusters = clusters,
          .shared_nodes = std::llround(distinct_among(nodes, cut_edges)),
          .cluster_halos = batches(1, Batching::kFixed).all_halos * ranks,
          .batches = batches,
          .node_share = held,
          .edge_share = held};
}

CutSizes worst_cut(const Schema& graph, int64_t parts, int ranks,
                   const std::function<EdgeId(int64_t nodes)>& most_edges) {
  CutSizes cut = estimated_cut(graph, parts, ranks);
  if (cut.clusters == 1) return cut;
  cut.shared_nodes = std::min(graph.nodes, graph.edges);
  cut.cluster_halos = std::min(graph.edges, cut.clusters * graph.nodes);
  cut.edge_share = 1;
  cut.batches = [graph, most_edges, clusters = cut.clusters, estimated = cut.batches](
                    int64_t batch_size, Batching batching) {
    BatchSizes sizes = estimated(batch_size, batching);
    BatchShape& most = sizes.largest;
    most.own = std::min(most.own + 1, graph.nodes);
    most.edges = std::min(most_edges(most.own), graph.edges);
    most.halo = std::min(most.edges, graph.nodes - (graph.nodes / clusters));
    sizes.all_halos = std::min(graph.edges, sizes.count * most.halo);
    sizes.largest_transfer = std::max(most.own, most.halo);
    return sizes;
  };
  return cut;
}

CutSizes measured_cut(const ClusterBatches& grouping, const PartitionStats& stats,
                      std::span<const NodeId> training) {
  const auto batches = [grouping](int64_t batch_size, Batching batching) {
    const ClusterBatches batched = grouping.with({.batch_size = batch_size, .batching = batching});
    BatchSizes sizes{.count = batched.num_batches(),
                     .largest_transfer = std::max(batched.max_own(), batched.max_halo())};
    BatchShape& most = sizes.largest;
    for (const ClusterBatches::Group& group : batched.groups(0)) {
      const BatchNodes nodes = batched.nodes(group);
      most = {std::max(most.own, std::ssize(nodes.own)),
              std::max(most.halo, std::ssize(nodes.halo)),
              std::max(most.edges, batched.num_edges(group))};
      sizes.all_halos += std::ssize(nodes.halo);
    }
    if (!redraws_groups(batching)) return sizes;
    // Other epochs draw other groups, but the bounds over all epochs are far above any likely one.
    most = {std::min(most.own + (most.own / 8), batched.max_own()),
            std::min(most.halo + (most.halo / 4), batched.max_halo()),
            most.edges + (most.edges / 4)};
    return sizes;
  };
  CutSizes sizes{.clusters = stats.parts,
                 .shared_nodes = grouping.shared_nodes(),
                 .cluster_halos = std::llround(stats.mean_halo * stats.parts),
                 .batches = batches,
                 .node_share = stats.rank_share,
                 .edge_share = stats.rank_edge_share};
  if (training.empty()) return sizes;
  const ClusterLabels labels = ClusterLabels::of(grouping.clusters(), training, {});
  sizes.labeled_share =
      1 - (static_cast<double>(std::ranges::count(labels.counts, 0)) / stats.parts);
  return sizes;
}

// In a large graph several nodes share a counter, which can only raise the bound.
std::function<EdgeId(int64_t nodes)> most_edges_of(const GraphSource& source, EdgeId stored_edges,
                                                   const Reporter& reporter) {
  constexpr size_t kMostCounters = size_t{1} << 20U;
  const auto counts =
      std::make_shared<std::vector<EdgeId>>(std::min<size_t>(source.num_nodes, kMostCounters));
  const auto count = [&](std::span<const NodeId> ends) {
    for (const NodeId node : ends) ++(*counts)[static_cast<size_t>(node) % counts->size()];
  };
  Progress progress(reporter, "counting edges", source.listed_edges);
  source.edges([&](const EdgeChunk& edges) {
    count(edges.targets);
    if (stored_edges > source.listed_edges) count(edges.sources);
    progress.advance(std::ssize(edges.targets));
  });
  progress.finish();
  std::ranges::sort(*counts, std::greater());
  std::partial_sum(counts->begin(), counts->end(), counts->begin());
  return [counts](int64_t nodes) {
    return (*counts)[std::clamp<int64_t>(nodes, 1, std::ssize(*counts)) - 1];
  };
}

}  // namespace hindsight
