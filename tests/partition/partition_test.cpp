#include <limits>
#include <string>
#include <vector>

#include <hindsight/partition/partition.h>
#include <hindsight/tests/partition/fixtures.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(MakePartition, PutsTheNodesThatOthersReadFirst) {
  // Node 4 is read from the other part. Node 1 only reads from it, so it is interior.
  const Graph graph = graph_of(5, {{0, 2}, {4, 1}, {3, 1}});
  const Partition partition = make_partition(graph, {0, 1, 0, 1, 0});
  EXPECT_THAT(partition.clusters.offsets, ElementsAre(0, 3, 5));
  EXPECT_THAT(partition.old_id, ElementsAre(4, 0, 2, 1, 3));
  EXPECT_THAT(partition.new_id, ElementsAre(1, 3, 2, 4, 0));
}

TEST(MakePartition, LeavesOutEmptyParts) {
  const Partition partition =
      make_partition(graph_of(4, {}), {std::numeric_limits<int32_t>::max(), 7, 7, 2});
  EXPECT_THAT(partition.clusters.offsets, ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(partition.old_id, ElementsAre(3, 1, 2, 0));
}

TEST(MakePartition, RefusesAssignmentsThatDoNotFit) {
  const Graph graph = graph_of(3, {});
  EXPECT_THAT([&] { make_partition(graph, {0, 1}); }, Refuses("2 nodes", "has 3"));
  EXPECT_THAT([&] { make_partition(graph, {0, -4, 1}); }, Refuses("node 1", "part -4"));
}

TEST(RandomParts, AreEqualToWithinANode) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Graph graph = varied_graph(seed);
    const Partition partition = random_parts(graph, 7, seed);
    expect_sound(graph, partition);
    const PartitionStats stats = stats_of(graph, partition);
    EXPECT_EQ(stats.parts, 7);
    EXPECT_EQ(stats.smallest, 8);
    EXPECT_EQ(stats.largest, 9);
  }
}

TEST(RandomParts, FollowTheirSeed) {
  const Graph graph = random_graph(0);
  EXPECT_TRUE(same_partition(random_parts(graph, 4, 1), random_parts(graph, 4, 1)));
  EXPECT_FALSE(same_partition(random_parts(graph, 4, 1), random_parts(graph, 4, 2)));
}

TEST(RandomParts, AreClampedToTheNodes) {
  std::string notices;
  EXPECT_EQ(random_parts(graph_of(3, {}), 10, 0, collect_notices(notices)).clusters.count(), 3);
  EXPECT_THAT(notices, HasSubstr("from 10 to 3"));
  EXPECT_EQ(random_parts(Graph(), 10).clusters.count(), 0);
}

TEST(ConnectedComponents, IgnoreDirectionAndFollowFirstNodes) {
  const Partition partition = connected_components(graph_of(7, {{5, 0}, {5, 3}, {1, 6}, {4, 4}}));
  EXPECT_THAT(partition.clusters.offsets, ElementsAre(0, 3, 5, 6, 7));
  EXPECT_THAT(partition.old_id, ElementsAre(0, 3, 5, 1, 6, 2, 4));
  EXPECT_EQ(connected_components(Graph()).clusters.count(), 0);
}

std::vector<int32_t> components_by_flooding(const Graph& graph) {
  const Graph undirected = to_undirected(graph);
  std::vector<int32_t> component_of(graph.num_nodes(), -1);
  int32_t components = 0;
  for (NodeId first = 0; first < graph.num_nodes(); ++first) {
    if (component_of[first] >= 0) continue;
    for (std::vector<NodeId> frontier{first}; !frontier.empty();) {
      const NodeId node = frontier.back();
      frontier.pop_back();
      component_of[node] = components;
      for (const NodeId neighbor : undirected.neighbors(node)) {
        if (component_of[neighbor] < 0) frontier.push_back(neighbor);
      }
    }
    ++components;
  }
  return component_of;
}

TEST(ConnectedComponents, MatchAFloodFill) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Graph graph = random_graph(seed, {.nodes = 200, .edges = 130, .directed = true});
    const Partition partition = connected_components(graph);
    expect_sound(graph, partition);
    EXPECT_EQ(cluster_of_each_node(partition), components_by_flooding(graph));
  }
}

}  // namespace
}  // namespace hindsight::test
