#include <array>
#include <vector>

#include <hindsight/history/history_layout.h>
#include <hindsight/tests/core/random_clusters.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

// Pushes each node's id through `layout`, and expects each halo to read its own ids back.
void expect_round_trip(const HistoryLayout& layout, const ClusterBatches& plan) {
  std::vector<NodeId> stored(layout.rows(), -1);
  for (const ClusterBatches::Group& group : plan.groups(0)) {
    const BatchNodes batch = plan.nodes(group);
    for (const auto& [batch_row, store_row, count] : layout.blocks(batch)) {
      EXPECT_GT(count, 0);
      for (int64_t i = 0; i < count; ++i) {
        EXPECT_EQ(stored.at(store_row + i), -1);
        stored.at(store_row + i) = batch.own.at(batch_row + i);
      }
    }
  }
  EXPECT_THAT(stored, ::testing::Each(::testing::Ge(0)));
  for (const ClusterBatches::Group& group : plan.groups(1)) {
    const BatchNodes batch = plan.nodes(group);
    std::vector<NodeId> pulled;
    for (const NodeId row : layout.rows_of(batch.halo)) pulled.push_back(stored.at(row));
    EXPECT_EQ(pulled, batch.halo);
  }
}

// Four clusters of three nodes. Only nodes 0, 2, 3 and 10 are read by another cluster.
ClusterBatches four_clusters() {
  const std::array sources{0, 2, 3, 10, 7};
  const std::array targets{11, 11, 11, 0, 8};
  return {build_graph(12, EdgeChunk{sources, targets}), {{0, 3, 6, 9, 12}}, {}};
}

TEST(HistoryLayout, EveryHaloReadsWhatItsNodesPushed) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    const Graph graph = random_graph(seed, {.nodes = 120, .edges = 50, .directed = seed % 2 == 0});
    const ClusterBatches plan(graph, random_clusters(seed, 120), {.batch_size = 4, .seed = seed});
    expect_round_trip(HistoryLayout::own_nodes(plan), plan);
    expect_round_trip(HistoryLayout::shared_nodes(plan), plan);
  }
}

TEST(HistoryLayout, KeepsAllNodesOrOnlySharedPrefixes) {
  const ClusterBatches plan = four_clusters();
  const HistoryLayout all = HistoryLayout::own_nodes(plan);
  EXPECT_TRUE(all.keeps_all());
  EXPECT_THAT(all.rows_of(std::array{0, 7, 11}), ElementsAre(0, 7, 11));

  const HistoryLayout shared = HistoryLayout::shared_nodes(plan);
  EXPECT_FALSE(shared.keeps_all());
  EXPECT_EQ(shared.rows(), 6);
  EXPECT_THAT(shared.rows_of(std::array{0, 2, 3, 10}), ElementsAre(0, 2, 3, 5));
}

TEST(HistoryLayout, MergesBlocksOnlyWhereBothSidesTouch) {
  const ClusterBatches plan = four_clusters();
  EXPECT_THAT(HistoryLayout::own_nodes(plan).blocks(plan.nodes({0, 1, 3})),
              ElementsAre(FieldsAre(0, 0, 6), FieldsAre(6, 9, 3)));
  EXPECT_THAT(HistoryLayout::shared_nodes(plan).blocks(plan.nodes({0, 1, 2, 3})),
              ElementsAre(FieldsAre(0, 0, 4), FieldsAre(9, 4, 2)));
}

TEST(HistoryLayout, RefusesNodesThatItDoesNotKeep) {
  const HistoryLayout layout = HistoryLayout::shared_nodes(four_clusters());
  for (const NodeId node : {-1, 4, 6, 11, 12, 99}) {
    EXPECT_THAT([&] { return layout.rows_of(std::array{node}); },
                Refuses(fmt::format("no row for node {}", node)));
  }
}

}  // namespace
}  // namespace hindsight::test
