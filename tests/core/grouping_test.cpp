#include <algorithm>
#include <numeric>
#include <set>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

TEST(Grouping, ClusterLabelsCountTrainingNodesAndFindTheirMainClass) {
  const Clusters clusters{.offsets = {0, 4, 6, 8}};
  const std::vector training{0, 1, 3, 7};
  const ClusterLabels labels =
      ClusterLabels::of(clusters, training, std::vector{2, 1, 2, 1, 0, 0, 0, 5});
  EXPECT_THAT(labels.counts, ElementsAre(3, 0, 1));
  EXPECT_THAT(labels.main_classes, ElementsAre(1, -1, 5));
  EXPECT_THAT(ClusterLabels::of(clusters, training, {}).main_classes, ElementsAre(0, -1, 0));
}

// Ten batches of eight, from four classes of twenty clusters with 1 to 20 training nodes.
TEST(Grouping, BalancedBatchesShareOutEveryClassAndTheTrainingNodes) {
  ClusterRoles roles;
  const auto labels = std::make_shared<ClusterLabels>();
  for (int32_t cluster = 0; cluster < 80; ++cluster) {
    roles.trained.push_back(cluster);
    labels->counts.push_back(1 + (cluster / 4));
    labels->main_classes.push_back(cluster % 4);
  }
  const GroupingOptions options{.batch_size = 8, .batching = Batching::kBalanced, .labels = labels};
  for (int64_t epoch = 0; epoch < 5; ++epoch) {
    const std::vector<ClusterGroup> groups = draw_groups(roles, options, epoch);
    EXPECT_NE(groups, draw_groups(roles, options, epoch + 1));
    std::vector<int32_t> all;
    for (const ClusterGroup& group : groups) {
      EXPECT_TRUE(std::ranges::is_sorted(group));
      std::vector<int> of_class(4);
      int training = 0;
      for (const int32_t cluster : group) {
        ++of_class[cluster % 4];
        training += labels->counts[cluster];
        all.push_back(cluster);
      }
      EXPECT_THAT(of_class, ElementsAre(2, 2, 2, 2));
      EXPECT_NEAR(training, 84, 12) << "random groups deviate by 16 on average";
    }
    std::ranges::sort(all);
    EXPECT_EQ(all, roles.trained);
  }
}

// A path of eight clusters, of which only 1 and 2 have a training node.
ClusterBatches sparsely_labeled(Batching batching, Unlabeled unlabeled, int64_t reach) {
  std::vector<NodeId> sources(15);
  std::iota(sources.begin(), sources.end(), 0);
  std::vector<NodeId> targets(15);
  std::iota(targets.begin(), targets.end(), 1);
  const Clusters clusters{.offsets = {0, 2, 4, 6, 8, 10, 12, 14, 16}};
  const auto labels =
      std::make_shared<ClusterLabels>(ClusterLabels::of(clusters, std::vector{2, 5}, {}));
  return {to_undirected(build_graph(16, EdgeChunk{sources, targets, {}})),
          clusters,
          {2, batching, 0, labels, unlabeled, reach}};
}

TEST(Grouping, ClustersWithoutLabelsAreKeptRefreshedWithinReachOrSkipped) {
  using G = ClusterGroup;
  for (const Batching batching : {Batching::kRegroup, Batching::kBalanced}) {
    EXPECT_EQ(sparsely_labeled(batching, Unlabeled::kKeep, 1).num_batches(), 4);
    const ClusterBatches skipping = sparsely_labeled(batching, Unlabeled::kSkip, 1);
    EXPECT_THAT(skipping.groups(3), ElementsAre(G{1, 2}));
    EXPECT_EQ(skipping.num_batches(), 1);
    EXPECT_THAT(sparsely_labeled(batching, Unlabeled::kRefresh, 2).groups(3),
                UnorderedElementsAre(G{1, 2}, G{0, 3}, G{4}));
  }
  EXPECT_THAT(sparsely_labeled(Batching::kFixed, Unlabeled::kSkip, 2).groups(0),
              UnorderedElementsAre(G{0, 1}, G{2, 3}));
  EXPECT_THAT(sparsely_labeled(Batching::kFixed, Unlabeled::kRefresh, 2).groups(0),
              UnorderedElementsAre(G{0, 1}, G{2, 3}, G{4, 5}));
}

}  // namespace
}  // namespace hindsight::test
