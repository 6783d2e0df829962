#include <hindsight/partition/partition.h>
#include <hindsight/tests/partition/fixtures.h>

namespace hindsight::test {
namespace {

Partition by_propagation(const Graph& graph, int64_t parts, uint64_t seed = 0) {
  return partition_graph(graph,
                         {.parts = parts, .method = Partitioner::kPropagation, .seed = seed});
}

TEST(Propagation, GivesEveryPartItsShareOnAnyGraph) {
  for (const Graph& graph :
       {random_graph(1, {.nodes = 500, .edges = 2000}), random_graph(2, {.nodes = 500, .edges = 0}),
        random_graph(3, {.nodes = 500, .directed = true, .hub = true})}) {
    for (const int32_t parts : {2, 7, 60, 499, 500}) {
      const Partition partition = by_propagation(graph, parts);
      expect_sound(graph, partition);
      ASSERT_EQ(partition.clusters.count(), parts);
      for (int32_t cluster = 0; cluster < parts; ++cluster)
        EXPECT_LE(partition.clusters.nodes(cluster).size(), (499 + parts) / parts * 11 / 10);
    }
  }
}

TEST(Propagation, FindsSmallCommunitiesAndFollowsItsSeed) {
  std::vector<std::pair<NodeId, NodeId>> edges;
  for (NodeId node = 0; node < 2000; ++node) {
    for (NodeId other = node % 200; other < node; other += 200) edges.emplace_back(node, other);
    edges.emplace_back(node, (node * 7 + 1) % 2000);
  }
  const Graph cliques = to_simple(graph_of(2000, edges));
  const Partition partition = by_propagation(cliques, 200);
  EXPECT_LT(stats_of(cliques, partition).edge_cut, 0.4) << "18% lie between cliques";
  EXPECT_EQ(by_propagation(cliques, 200).old_id, partition.old_id);
  EXPECT_NE(by_propagation(cliques, 200, 1).old_id, partition.old_id);
}

}  // namespace
}  // namespace hindsight::test
