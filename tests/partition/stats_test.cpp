#include <algorithm>
#include <set>
#include <vector>

#include <hindsight/partition/partition.h>
#include <hindsight/tests/partition/fixtures.h>

namespace hindsight::test {
namespace {

TEST(PartitionStats, MatchAWorkedExample) {
  // Clusters {0, 1, 2}, {3} and {4, 5}, with halos {3}, {0, 4} and {}.
  const Graph graph = graph_of(6, {{0, 1}, {3, 1}, {3, 2}, {0, 3}, {4, 3}, {2, 2}});
  const PartitionStats stats = stats_of(graph, make_partition(graph, {0, 0, 0, 1, 2, 2}));
  EXPECT_EQ(stats.parts, 3);
  EXPECT_EQ(stats.cut_edges, 4);
  EXPECT_DOUBLE_EQ(stats.edge_cut, 4.0 / 5);
  EXPECT_DOUBLE_EQ(stats.mean_halo, 1.0);
  EXPECT_EQ(stats.max_halo, 2);
  EXPECT_DOUBLE_EQ(stats.halo_ratio, 3.0 / 6);
  EXPECT_DOUBLE_EQ(stats.boundary, 3.0 / 6);
  EXPECT_EQ(stats.smallest, 1);
  EXPECT_EQ(stats.largest, 3);
  EXPECT_DOUBLE_EQ(stats.balance, 1.5);
}

TEST(PartitionStats, MatchHalosKeptAsSets) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const Graph graph = varied_graph(seed);
    const Partition partition = metis(graph, 6, seed);
    const std::vector<int32_t> cluster_of = cluster_of_each_node(partition);
    std::vector<std::set<NodeId>> halos(partition.clusters.count());
    EdgeId cut = 0;
    for (NodeId node = 0; node < graph.num_nodes(); ++node) {
      for (const NodeId source : graph.neighbors(node)) {
        if (cluster_of[source] == cluster_of[node]) continue;
        halos[cluster_of[node]].insert(source);
        ++cut;
      }
    }
    std::multiset<NodeId> read;
    for (const auto& halo : halos) read.insert(halo.begin(), halo.end());
    const std::set<NodeId> boundary(read.begin(), read.end());

    const PartitionStats stats = stats_of(graph, partition);
    EXPECT_EQ(stats.cut_edges, cut);
    EXPECT_EQ(stats.max_halo, std::ssize(std::ranges::max(halos, {}, std::ranges::size)));
    EXPECT_DOUBLE_EQ(stats.mean_halo, static_cast<double>(read.size()) / stats.parts);
    EXPECT_DOUBLE_EQ(stats.halo_ratio, static_cast<double>(read.size()) / graph.num_nodes());
    EXPECT_DOUBLE_EQ(stats.boundary, static_cast<double>(boundary.size()) / graph.num_nodes());
  }
}

TEST(PartitionStats, AreZeroWhereThereIsNothingToCount) {
  const Graph loops = graph_of(2, {{0, 0}, {1, 1}});
  EXPECT_EQ(stats_of(loops, metis(loops, 2)).edge_cut, 0);

  const PartitionStats empty = stats_of(Graph(), Partition());
  EXPECT_EQ(empty.parts, 0);
  EXPECT_EQ(empty.mean_halo, 0);
  EXPECT_EQ(empty.balance, 0);
}

TEST(PartitionStats, RefuseAnotherGraphsPartition) {
  EXPECT_THAT([] { stats_of(graph_of(3, {}), Partition()); }, Refuses("0 nodes", "has 3"));
}

}  // namespace
}  // namespace hindsight::test
