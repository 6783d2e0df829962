#include <atomic>
#include <csignal>
#include <cstdio>
#include <future>
#include <string>
#include <utility>
#include <vector>

#include <metis.h>

#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/own_signals.h>
#include <hindsight/partition/partition.h>
#include <hindsight/tests/partition/fixtures.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Node v is in clique v % cliques, and one edge joins each clique to the next.
Graph ring_of_cliques(NodeId cliques, NodeId size) {
  std::vector<std::pair<NodeId, NodeId>> edges;
  for (NodeId node = 0; node < cliques * size; ++node) {
    for (NodeId other = node % cliques; other < node; other += cliques) {
      edges.emplace_back(node, other);
    }
    if (node < cliques) edges.emplace_back(node, (node + 1) % cliques);
  }
  return to_undirected(graph_of(cliques * size, edges));
}

Graph star(NodeId nodes) {
  std::vector<std::pair<NodeId, NodeId>> edges;
  for (NodeId leaf = 1; leaf < nodes; ++leaf) edges.emplace_back(leaf, 0);
  return graph_of(nodes, edges);
}

TEST(Metis, FindsPlantedClusters) {
  const Graph graph = ring_of_cliques(8, 40);
  const PartitionStats stats = stats_of(graph, metis(graph, 8));
  EXPECT_EQ(stats.parts, 8);
  EXPECT_EQ(stats.cut_edges, 2 * 8);
  EXPECT_EQ(stats.balance, 1.0);
}

TEST(Metis, SeesNeitherDirectionsNorLoopsNorRepeatsNorWeights) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    const Graph graph = varied_graph(seed);
    ASSERT_FALSE(is_simple(graph));
    const Partition partition = metis(graph, 5, seed);
    expect_sound(graph, partition);
    EXPECT_EQ(cluster_of_each_node(partition),
              cluster_of_each_node(metis(to_simple(graph), 5, seed)));
  }
}

TEST(Metis, LeavesTheGraphThatItBorrowsUnchanged) {
  const Graph graph = to_simple(random_graph(0, {.nodes = 2000, .edges = 8000}));
  const std::vector<NodeId> sources(graph.sources().begin(), graph.sources().end());
  expect_sound(graph, metis(graph, 6));
  EXPECT_TRUE(std::ranges::equal(graph.sources(), sources));
}

TEST(Metis, CutsFewerEdgesThanChance) {
  for (uint64_t seed = 0; seed < 5; ++seed) {
    const Graph graph = random_graph(seed, {.nodes = 1000, .edges = 2000});
    const PartitionStats stats = stats_of(graph, metis(graph, 10, seed));
    EXPECT_LT(stats.edge_cut, 0.6 * stats_of(graph, random_parts(graph, 10)).edge_cut);
    EXPECT_LT(stats.balance, 1.1);
  }
}

TEST(Metis, FollowsItsSeedEvenBesideAnotherThread) {
  const Graph graph = random_graph(0, {.nodes = 3000, .edges = 9000});
  const Partition alone = metis(graph, 8, 1);
  auto other_seed = std::async(std::launch::async, [&] { return metis(graph, 8, 2); });
  EXPECT_TRUE(same_partition(metis(graph, 8, 1), alone));
  EXPECT_FALSE(same_partition(other_seed.get(), alone));
  EXPECT_FALSE(same_partition(metis(graph, 8, 1 + (1ULL << 32U)), alone));
}

TEST(Metis, KeepsTheOrderOfOnePart) {
  std::string notices;
  const Partition partition = metis(star(4), 1, 0, collect_notices(notices));
  EXPECT_THAT(partition.clusters.offsets, ElementsAre(0, 4));
  EXPECT_THAT(partition.old_id, ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(notices, "");
}

TEST(Metis, ClampsPartsToTheNodes) {
  std::string notices;
  const Partition partition = metis(star(4), int64_t{1} << 40U, 0, collect_notices(notices));
  EXPECT_THAT(partition.clusters.offsets, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(notices, HasSubstr("from 1099511627776 to 4"));
}

TEST(Metis, RefusesFewerThanOnePart) {
  EXPECT_THAT([] { metis(star(4), 0); }, Refuses("at least 1", "got 0"));
  EXPECT_THAT([] { metis(star(4), -3); }, Refuses("at least 1", "got -3"));
}

TEST(Metis, SplitsGraphsWithoutEdgesEvenly) {
  EXPECT_THAT(metis(graph_of(6, {}), 3).clusters.offsets, ElementsAre(0, 2, 4, 6));
  EXPECT_THAT(metis(graph_of(6, {{1, 1}}), 3).clusters.offsets, ElementsAre(0, 2, 4, 6));
  EXPECT_THAT(metis(graph_of(1, {}), 3).clusters.offsets, ElementsAre(0, 1));
  EXPECT_THAT(metis(Graph(), 3).clusters.offsets, ElementsAre(0));
}

TEST(Metis, BalancesAroundAHub) {
  const Graph graph = star(5000);
  const Partition partition = metis(graph, 10);
  expect_sound(graph, partition);
  EXPECT_LT(stats_of(graph, partition).balance, 1.1);
}

TEST(Metis, DropsEmptyPartsUpToAPartPerNode) {
  std::string notices;
  for (const Graph& graph :
       {varied_graph(0), varied_graph(5), star(60), ring_of_cliques(3, 20), star(3)}) {
    for (int64_t parts = 2; parts <= graph.num_nodes(); ++parts) {
      expect_sound(graph, metis(graph, parts, 0, collect_notices(notices)));
    }
  }
  EXPECT_THAT(notices, HasSubstr("parts empty"));
}

TEST(Metis, KeepsItsRemarksOffStdout) {
  // From about 30,000 parts, METIS prints "Cannot bisect a graph with 0 vertices!".
  const Graph graph = graph_of(33'000, {{1, 0}});
  ::testing::internal::CaptureStdout();
  std::fputs("before ", stdout);
  const Partition partition = metis(graph, 32'999);
  std::fputs("after", stdout);
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "before after");
  expect_sound(graph, partition);
}

TEST(Metis, RefusesMoreEdgesThanItCanIndex) {
  constexpr EdgeId kPast32Bits = EdgeId{1} << 31U;
  EXPECT_NO_THROW(check_metis_can_index(kPast32Bits - 1));
  if constexpr (IDXTYPEWIDTH == 32) {
    EXPECT_THAT([] { check_metis_can_index(kPast32Bits); },
                Refuses("2147483648 edges", "32-bit", "IDXTYPEWIDTH=64"));
  } else {
    EXPECT_NO_THROW(check_metis_can_index(kPast32Bits));
  }
}

TEST(Metis, PassesOnWhatIsThrownAroundIt) {
  const auto fail = [] { run_with_own_signal_handlers([] { throw Error("inner"); }); };
  EXPECT_THAT([&] { run_with_own_signal_handlers(fail); }, Refuses<Error>("inner"));
}

TEST(Metis, LeavesSigtermToTheHandlerOfTheProcess) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "under a sanitizer, METIS runs in the process itself";
#endif
  const Graph graph = random_graph(0, {.nodes = 20'000, .edges = 100'000});
  const Partition undisturbed = metis(graph, 50);
  static std::atomic<int> handled;
  handled = 0;
  const auto usual = std::signal(SIGTERM, [](int) { ++handled; });
  auto cut = std::async(std::launch::async, [&] { return metis(graph, 50); });
  int sent = 0;
  do {
    sent += raise(SIGTERM) == 0 ? 1 : 0;
  } while (cut.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready);
  EXPECT_TRUE(same_partition(cut.get(), undisturbed));
  EXPECT_EQ(handled, sent);
  EXPECT_NE(std::signal(SIGTERM, usual), SIG_ERR);
}

}  // namespace
}  // namespace hindsight::test
