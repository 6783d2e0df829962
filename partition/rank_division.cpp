#include <algorithm>
#include <cmath>
#include <numeric>

#include <hindsight/partition/blocks.h>
#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/rank_division.h>

namespace hindsight {

std::vector<int32_t> divide_among_ranks(const Topology& graph, const Clusters& clusters, int ranks,
                                        const Reporter& reporter) {
  // At usual widths, a node's matrix products cost as much as so many edges.
  constexpr double kEdgesPerNode = 16;
  constexpr double kTotalWeight = 1 << 28;
  constexpr double kTolerance = 1.005;
  std::vector<int32_t> owners(clusters.count());
  if (clusters.count() <= ranks) {
    std::iota(owners.begin(), owners.end(), 0);
    return owners;
  }

  std::vector<int32_t> cluster_of;
  for (int32_t cluster = 0; cluster < clusters.count(); ++cluster)
    cluster_of.resize(clusters.nodes(cluster).end, cluster);
  // `contract` takes the edges from lower nodes, so those from higher ones are turned round where
  // they have no reverse.
  std::vector<double> work(clusters.count());
  const RowPass pass = [&](const RowVisitor& visit) {
    for_each_block(graph, [&](NodeRange range, const EdgeBlock& block) {
      for (NodeId node = range.begin; node < range.end; ++node) {
        const std::span<const NodeId> sources = block.neighbors(node - range.begin);
        work[cluster_of[node]] += kEdgesPerNode + static_cast<double>(sources.size());
        visit({.node = node, .weight = 0, .neighbors = sources});
        for (const NodeId source : graph.symmetric() ? std::span<const NodeId>() : sources)
          visit({.node = source, .weight = 0, .neighbors = {&node, 1}});
      }
      reporter.progress("dividing the graph among the ranks", range.end, graph.num_nodes());
    });
  };
  const RandomKey key = RandomKey().with("ranks");
  const int64_t most_edges =
      std::clamp(int64_t{16} * clusters.count(), int64_t{1} << 20, int64_t{1} << 29);
  CoarseGraph coarse = contract(pass, cluster_of, clusters.count(), most_edges, key);

  const double scale = kTotalWeight / std::reduce(work.begin(), work.end());
  std::ranges::transform(work, coarse.node_weights.begin(), [&](double amount) {
    return static_cast<int32_t>(std::ceil(amount * scale));
  });
  return bisect_recursively(coarse, ranks, static_cast<int32_t>(kTolerance * kTotalWeight / ranks),
                            key, reporter);
}

}  // namespace hindsight
