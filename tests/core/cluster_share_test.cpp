#include <algorithm>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/tests/core/random_clusters.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

// One plan for each rank, among which the clusters fall unevenly; the last of four has none.
std::vector<ClusterBatches> plans_of_ranks(const Graph& graph, const Clusters& clusters,
                                           const GroupingOptions& options, int ranks) {
  const ClusterBatches whole(graph, clusters, {});
  ClusterShare share{.ranks = ranks, .largest = [&](std::span<NodeId> prefixes) {
                       for (int32_t c = 0; c < clusters.count(); ++c)
                         prefixes[c] = whole.shared_prefix(c);
                     }};
  Random random(RandomKey(options.seed).with("owners"));
  for (int32_t c = 0; c < clusters.count(); ++c)
    share.owners.push_back(static_cast<int32_t>(random.below(5) % std::min(ranks, 3)));
  std::vector<ClusterBatches> plans;
  for (; share.rank < ranks; ++share.rank) plans.emplace_back(graph, clusters, options, share);
  return plans;
}

void expect_in_step(const std::vector<ClusterBatches>& plans,
                    const std::vector<int>& expected_runs) {
  std::vector<int> runs(expected_runs.size());
  for (const ClusterBatches& plan : plans) {
    const std::vector<ClusterGroup> groups = plan.groups(3);
    EXPECT_EQ(std::ssize(groups), plans.front().num_batches());
    for (const ClusterGroup& group : groups) {
      EXPECT_LE(std::ssize(plan.nodes(group).own), plan.max_own());
      EXPECT_LE(std::ssize(plan.nodes(group).halo), plan.max_halo());
      for (const int32_t cluster : group) runs[cluster] += plan.owns(cluster) ? 1 : 100;
    }
  }
  EXPECT_EQ(runs, expected_runs);
}

TEST(ClusterShare, RanksTakeOneProcessesStepsAndRunEachClusterOnce) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    const Graph graph = random_graph(seed, {.nodes = 150});
    const Clusters clusters = random_clusters(seed, 150);
    const int ranks = 2 + static_cast<int>(seed % 3);
    const int64_t size = std::array{1, 4, 7, 1000, 5}[seed % 5];
    const auto plans =
        plans_of_ranks(graph, clusters, {size, static_cast<Batching>(seed % 4), seed}, ranks);
    expect_in_step(plans, std::vector(clusters.count(), 1));
    EXPECT_EQ(plans.front().num_batches(),
              ClusterBatches(graph, clusters, {std::max<int64_t>(size, ranks)}).num_batches());
  }
}

TEST(ClusterShare, RanksStayInStepWhereFewClustersHaveLabels) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const Graph graph = random_graph(seed, {.nodes = 150});
    const Clusters clusters = random_clusters(seed, 150);
    const auto labels = std::make_shared<ClusterLabels>(
        ClusterLabels::of(clusters, std::array{3, 40, 77, 78, 140}, {}));
    const bool skips = seed % 2 == 0;
    std::vector<int> runs;
    for (const int32_t count : labels->counts) runs.push_back(count > 0 || !skips ? 1 : 0);
    const GroupingOptions options{4, Batching::kBalanced, seed, labels,
                                  skips ? Unlabeled::kSkip : Unlabeled::kRefresh};
    expect_in_step(plans_of_ranks(graph, clusters, options, 2 + static_cast<int>(seed % 3)), runs);
  }
}

TEST(ClusterShare, EveryClusterNeedsAnOwner) {
  const Graph graph = random_graph(0, {.nodes = 4, .edges = 2});
  for (const std::vector<int32_t>& owners : {std::vector{0}, std::vector{0, 2}}) {
    EXPECT_THAT([&] { ClusterBatches(graph, {{0, 2, 4}}, {}, {.ranks = 2, .owners = owners}); },
                Refuses("owner"));
  }
}

}  // namespace
}  // namespace hindsight::test
