#include <hindsight/partition/rank_division.h>
#include <hindsight/tests/partition/fixtures.h>

namespace hindsight::test {
namespace {

Clusters pairs_of_nodes(NodeId nodes) {
  Clusters clusters;
  while (clusters.num_nodes() < nodes) clusters.offsets.push_back(clusters.num_nodes() + 2);
  return clusters;
}

// Cluster c belongs to ring c % rings, whose edges run one way.
TEST(RankDivision, KeepsWhatBelongsTogetherOnOneRank) {
  constexpr NodeId kNodes = 240;
  for (const int rings : {2, 3, 5}) {
    std::vector<std::pair<NodeId, NodeId>> edges{{0, 2}};
    for (NodeId node = 0; node < kNodes; ++node)
      edges.emplace_back((node + (2 * rings)) % kNodes, node);
    const std::vector<int32_t> owners =
        divide_among_ranks(graph_of(kNodes, edges), pairs_of_nodes(kNodes), rings);
    for (size_t cluster = 0; cluster < owners.size(); ++cluster)
      EXPECT_EQ(owners[cluster], owners[cluster % rings]);
    for (int rank = 0; rank < rings; ++rank)
      EXPECT_EQ(std::ranges::count(owners, rank), 120 / rings);
  }
}

TEST(RankDivision, CountsEdgesAsWork) {
  std::vector<std::pair<NodeId, NodeId>> edges;
  for (NodeId node = 0; node < 20; ++node) edges.insert(edges.end(), 48, {node, node});
  const std::vector<int32_t> owners =
      divide_among_ranks(graph_of(100, edges), pairs_of_nodes(100), 2);
  EXPECT_EQ(std::ranges::count(owners, owners.front()), 10);
}

TEST(RankDivision, LeavesTheLastRanksWithoutClustersIfThereAreTooFew) {
  EXPECT_THAT(divide_among_ranks(graph_of(4, {}), pairs_of_nodes(4), 3),
              ::testing::ElementsAre(0, 1));
}

}  // namespace
}  // namespace hindsight::test
