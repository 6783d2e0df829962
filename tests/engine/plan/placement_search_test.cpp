
#include <hindsight/core/budget.h>
#include <hindsight/engine/methods/training_method.h>
#include <hindsight/engine/plan/placement_search.h>
#include <hindsight/engine/prepare/planner.h>
#include <hindsight/engine/ranks/exchange_needs.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

// Two histories of 2 GB, 1 GB of features and 120 MB of edges.
Workload large_workload() {
  return {.graph = {.nodes = 2'000'000,
                    .edges = 26'000'000,
                    .feature_width = 128,
                    .label_bytes = 16'000'000},
          .model = {.history_widths = {256, 256},
                    .parameter_bytes = kMiB,
                    .step =
                        [](const BatchShape& shape) {
                          return StepBytes{(8000 * shape.own) + (3000 * shape.halo),
                                           3000 * shape.own};
                        }},
          .task = {40, 40},
          .method = &gas_method(),
          .program_bytes = 200 * kMiB};
}

Choice choice_within(int64_t mib, const TrainOptions& options = {}) {
  const Workload work = large_workload();
  return choose_placement(work, options, mib * kMiB,
                          [&](int64_t parts) { return estimated_cut(work.graph, parts); });
}

int64_t mib_of(const Choice& choice) {
  return (choice.footprint.total().ram_bytes + kMiB - 1) / kMiB;
}

TEST(Planner, GivesUpRamInOrderAsTheBudgetShrinks) {
  const Choice roomy = choice_within(8000);
  EXPECT_FALSE(roomy.placement.anything_on_disk());
  EXPECT_EQ(roomy.placement.batching, Batching::kBalanced);
  EXPECT_EQ(roomy.footprint.total().disk_bytes, 0);

  const Placement histories_fit = choice_within(5300).placement;
  EXPECT_TRUE(histories_fit.features_on_disk && !histories_fit.histories_on_disk);
  EXPECT_EQ(histories_fit.batching, Batching::kFixed);

  const Placement tight = choice_within(1024).placement;
  EXPECT_TRUE(tight.histories_on_disk && tight.features_on_disk && tight.topology_on_disk);
  EXPECT_EQ(tight.batch_size, roomy.placement.batch_size);
  EXPECT_GT(tight.cached_rows, 0);

  const Placement tighter = choice_within(400).placement;
  EXPECT_LT(tighter.batch_size, tight.batch_size);
  EXPECT_GT(choice_within(500, {.batch_size = 16}).placement.parts, tight.parts);
}

TEST(Planner, EveryBudgetFromTheLeastUpIsKept) {
  const int64_t least = mib_of(choice_within(1));
  EXPECT_GT(mib_of(choice_within(least - 1)), least - 1);
  for (int64_t mib = least; mib < 9000; mib += 1 + (mib / 9)) {
    const Choice choice = choice_within(mib);
    EXPECT_LE(mib_of(choice), mib);
    // A resumed run has every choice given, and must fit again.
    EXPECT_LE(mib_of(choice_within(mib, with_choice({}, large_workload(), choice))), mib);
  }
}

TEST(Planner, KeepsWhatTheUserChose) {
  TrainOptions options{.parts = 500, .batch_size = 3, .batching = Batching::kRegroup};
  options.storage = {.edge_store = HostPlace::kRam, .cache_size = 250 * kMiB};
  const Choice choice = choice_within(1200, options);
  EXPECT_EQ(choice.placement.parts, 500);
  EXPECT_EQ(choice.placement.batch_size, 3);
  EXPECT_EQ(choice.placement.batching, Batching::kRegroup);
  EXPECT_FALSE(choice.placement.topology_on_disk);
  EXPECT_GT(choice.placement.cached_rows, 0);
  EXPECT_LE(choice.footprint.cache_bytes, 250 * kMiB);

  options.history.place = Place::kRam;
  EXPECT_GT(mib_of(choice_within(1200, options)), 3000);
  options.history.type = RowType::kInt8;
  EXPECT_LE(mib_of(choice_within(2000, options)), 2000);
}

TEST(Planner, CountsTheEdgesOfTheDensestBatch) {
  const Graph star = random_graph(0, {.nodes = 1000, .edges = 0, .hub = true});
  const Clusters clusters{{0, 10, 500, 1000}};
  const CutSizes cut =
      measured_cut(ClusterBatches(star, clusters, {}), partition_stats(star, clusters), {});
  EXPECT_EQ(cut.batches(1, Batching::kFixed).largest, (BatchShape{500, 990, 999 + 9}));
}

TEST(Planner, RefusesADiskThatIsTooSmallForAllThatFallsOnIt) {
  const ScratchFolder folder;
  const int64_t most = free_disk_bytes(folder.path()) / 4 * 3;
  EXPECT_NO_THROW(require_disk({{folder / "new", most}}));
  EXPECT_THAT(
      [&] { require_disk({{folder / "new", most}, {folder / "other", most}}); },
      Refuses((folder / "new").string(), "the least that would do", readable_bytes(2 * most)));
}

TEST(Planner, BatchesOfASparseGraphAreDenseWhereTheyMayBeStandardised) {
  const Schema dense = large_workload().graph;
  Schema sparse = dense;
  sparse.feature_entries = 4 * sparse.nodes;
  const auto bytes = [&](const Schema& trained, std::optional<bool> standardize) {
    return sparse.scored_beside(trained, standardize).batch_feature_bytes(100);
  };
  EXPECT_EQ(bytes(dense, true), dense.batch_feature_bytes(100));
  EXPECT_EQ(bytes(dense, std::nullopt), dense.batch_feature_bytes(100));
  EXPECT_LT(bytes(dense, false), dense.batch_feature_bytes(100) / 10);
  EXPECT_EQ(bytes(sparse, std::nullopt), bytes(dense, false));
}

TEST(Planner, TheRemoteCacheHasRoomForRowsThatMayYetBeStandardised) {
  constexpr int64_t kRows = 1000;
  Workload work = large_workload();
  Schema& graph = work.graph;
  graph.feature_type = RowType::kBf16;
  const auto bytes = [&](std::optional<bool> standardize) {
    return remote_cache_bytes(
        {work, {.standardize_features = standardize}, {}, {}, {.cached_remote_rows = kRows}}, 0);
  };
  EXPECT_EQ(bytes(std::nullopt), bytes(true));
  EXPECT_GE(bytes(true) - bytes(false), kRows * graph.feature_width * 2);
}

}  // namespace
}  // namespace hindsight::test
