#include <algorithm>
#include <numeric>
#include <set>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/tests/core/random_clusters.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::UnorderedElementsAreArray;
using Group = ClusterBatches::Group;

// Calls `check(graph, plan)` for seeded graphs under every batching and several batch sizes.
template <typename Check>
void for_many_plans(const Check& check) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Graph graph =
        random_graph(seed, {.nodes = 150, .directed = seed % 2 == 0, .hub = seed % 4 == 3});
    const Clusters clusters = random_clusters(seed, graph.num_nodes());
    for (const Batching batching : {Batching::kRegroup, Batching::kFixed, Batching::kInOrder}) {
      for (const int64_t batch_size : {1, 2, 7, 1000}) {
        SCOPED_TRACE(fmt::format("seed {}, batching {}, batch size {}", seed,
                                 static_cast<int>(batching), batch_size));
        check(graph, ClusterBatches(graph, clusters, {batch_size, batching, seed}));
      }
    }
  }
}

std::set<NodeId> nodes_in(const Clusters& clusters, const Group& group) {
  std::set<NodeId> nodes;
  for (const int32_t cluster : group) {
    const auto [begin, end] = clusters.nodes(cluster);
    for (NodeId node = begin; node < end; ++node) nodes.insert(node);
  }
  return nodes;
}

std::set<NodeId> neighbors_outside(const Graph& graph, const std::set<NodeId>& own) {
  std::set<NodeId> halo;
  for (const NodeId node : own) {
    for (const NodeId source : graph.neighbors(node)) {
      if (!own.contains(source)) halo.insert(source);
    }
  }
  return halo;
}

ClusterBatches plan_of_many_clusters(const GroupingOptions& options) {
  return {random_graph(0, {.nodes = 200}), random_clusters(0, 200), options};
}

TEST(ClusterBatches, RunsEveryClusterOnceAnEpochWithAtMostOneShortBatch) {
  for_many_plans([](const Graph&, const ClusterBatches& plan) {
    Group all(plan.clusters().count());
    std::iota(all.begin(), all.end(), 0);
    for (int64_t epoch = 0; epoch < 3; ++epoch) {
      const std::vector<Group> groups = plan.groups(epoch);
      EXPECT_EQ(std::ssize(groups), plan.num_batches());
      Group seen;
      int64_t short_batches = 0;
      for (const Group& group : groups) {
        EXPECT_TRUE(std::ranges::is_sorted(group));
        EXPECT_LE(std::ssize(group), plan.options().batch_size);
        short_batches += std::ssize(group) < plan.options().batch_size ? 1 : 0;
        seen.insert(seen.end(), group.begin(), group.end());
      }
      std::ranges::sort(seen);
      EXPECT_EQ(seen, all);
      EXPECT_LE(short_batches, 1);
    }
  });
}

TEST(ClusterBatches, RegroupingDrawsNewGroupsThatDependOnSeedAndEpochAlone) {
  const ClusterBatches plan = plan_of_many_clusters({.batch_size = 4, .seed = 1});
  EXPECT_THAT(plan.groups(1), ::testing::Not(UnorderedElementsAreArray(plan.groups(0))));
  EXPECT_EQ(plan.groups(5), plan_of_many_clusters({.batch_size = 4, .seed = 1}).groups(5));
  EXPECT_NE(plan.groups(5), plan_of_many_clusters({.batch_size = 4, .seed = 2}).groups(5));
}

TEST(ClusterBatches, FixedBatchingShufflesOnlyTheOrder) {
  const ClusterBatches plan =
      plan_of_many_clusters({.batch_size = 4, .batching = Batching::kFixed});
  EXPECT_THAT(plan.groups(1), UnorderedElementsAreArray(plan.groups(0)));
  EXPECT_NE(plan.groups(1), plan.groups(0));

  const ClusterBatches in_order = plan.with({.batch_size = 4, .batching = Batching::kInOrder});
  EXPECT_THAT(plan.groups(0), UnorderedElementsAreArray(in_order.groups(0)));
}

TEST(ClusterBatches, InOrderBatchingTakesConsecutiveClusters) {
  const ClusterBatches plan(random_graph(0), {{0, 10, 20, 30, 40, 60}}, {2, Batching::kInOrder, 9});
  EXPECT_THAT(plan.groups(0), ElementsAre(Group{0, 1}, Group{2, 3}, Group{4}));
  EXPECT_EQ(plan.groups(7), plan.groups(0));
}

TEST(ClusterBatches, HalosAreTheInNeighborsOutsideTheBatch) {
  for_many_plans([](const Graph& graph, const ClusterBatches& plan) {
    for (const Group& group : plan.groups(1)) {
      const BatchNodes batch = plan.nodes(group);
      const std::set<NodeId> own = nodes_in(plan.clusters(), group);
      std::vector<NodeRange> ranges;
      for (const int32_t cluster : group) ranges.push_back(plan.clusters().nodes(cluster));
      EXPECT_EQ(batch.clusters, group);
      EXPECT_EQ(batch.ranges, ranges);
      EXPECT_THAT(batch.own, ElementsAreArray(own));
      EXPECT_THAT(batch.halo, ElementsAreArray(neighbors_outside(graph, own)));
    }
  });
}

TEST(ClusterBatches, MaximaBoundEveryBatchAndAreExactForFixedGroups) {
  for_many_plans([](const Graph& graph, const ClusterBatches& plan) {
    int64_t own = 0;
    int64_t halo = 0;
    for (int64_t epoch = 0; epoch < 30; ++epoch) {
      for (const Group& group : plan.groups(epoch)) {
        const BatchNodes batch = plan.nodes(group);
        own = std::max(own, std::ssize(batch.own));
        halo = std::max(halo, std::ssize(batch.halo));
      }
    }
    const bool exact = plan.options().batching != Batching::kRegroup ||
                       plan.options().batch_size == 1 || plan.num_batches() == 1;
    EXPECT_GE(plan.max_own(), own);
    EXPECT_GE(plan.max_halo(), halo);
    EXPECT_LE(plan.max_own(), exact ? own : graph.num_nodes());
    EXPECT_LE(plan.max_halo(), exact ? halo : graph.num_nodes());
  });
}

TEST(ClusterBatches, SharedPrefixEndsAtTheLastNodeThatAnotherClusterReads) {
  for_many_plans([](const Graph& graph, const ClusterBatches& plan) {
    const Clusters& clusters = plan.clusters();
    std::set<NodeId> shared;
    for (int32_t cluster = 0; cluster < clusters.count(); ++cluster) {
      shared.merge(neighbors_outside(graph, nodes_in(clusters, {cluster})));
    }
    for (int32_t cluster = 0; cluster < clusters.count(); ++cluster) {
      NodeId prefix = 0;
      for (const NodeId node : nodes_in(clusters, {cluster})) {
        if (shared.contains(node)) prefix = node - clusters.nodes(cluster).begin + 1;
      }
      EXPECT_EQ(plan.shared_prefix(cluster), prefix) << "cluster " << cluster;
    }
  });
}

TEST(ClusterBatches, OtherOptionsGiveWhatANewPlanWould) {
  const GroupingOptions options{.batch_size = 3, .batching = Batching::kFixed, .seed = 4};
  const ClusterBatches changed = plan_of_many_clusters({.batch_size = 1000}).with(options);
  const ClusterBatches fresh = plan_of_many_clusters(options);
  EXPECT_EQ(changed.groups(2), fresh.groups(2));
  EXPECT_EQ(changed.max_own(), fresh.max_own());
  EXPECT_EQ(changed.max_halo(), fresh.max_halo());
}

TEST(ClusterBatches, AGraphWithoutNodesHasNoBatches) {
  const ClusterBatches plan(Graph(), Clusters(), {});
  EXPECT_EQ(plan.num_batches(), 0);
  EXPECT_THAT(plan.groups(0), ElementsAre());
}

TEST(ClusterBatches, RefusesBadClustersAndBatchSizes) {
  const Graph graph = random_graph(0);
  using Offsets = std::vector<NodeId>;
  for (const Offsets& offsets :
       {Offsets{}, Offsets{1, 60}, Offsets{0, 59}, Offsets{0, 5, 5, 60}, Offsets{0, 9, 5, 60}}) {
    EXPECT_THAT([&] { return ClusterBatches(graph, {offsets}, {}); },
                Refuses("rise strictly", "60"));
  }
  EXPECT_THAT([] { plan_of_many_clusters({.batch_size = 0}); }, Refuses("batch-size", "got 0"));
}

}  // namespace
}  // namespace hindsight::test
