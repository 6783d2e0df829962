#include <hindsight/core/budget.h>
#include <hindsight/engine/methods/training_method.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/plan/placement_search.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

TEST(Defaults, TheRateFallsWithSmallBatchesAndAGivenOneIsNotAveraged) {
  EXPECT_EQ(with_pace({}, 1, 1000).lr, 0.01);
  EXPECT_EQ(with_pace({}, 16, 100'000).lr, 0.01);
  EXPECT_EQ(with_pace({}, 100, 100'000).lr, 0.005);
  EXPECT_EQ(with_pace({}, 100, 4000).lr, 0.002);
  EXPECT_EQ(with_pace({}, 100, 4000).average_weights, true);
  EXPECT_EQ(with_pace({}, 4, 4000).average_weights, false);
  const TrainOptions given = with_pace({.lr = 0.3}, 100, 4000);
  EXPECT_EQ(given.lr, 0.3);
  EXPECT_EQ(given.average_weights, false);
}

// A graph the size of ogbn-arxiv.
TrainOptions chosen_within(int64_t mib, TrainOptions options, double labeled_share = 1,
                           bool batch_statistics = false, std::optional<int64_t> device_mib = {},
                           int layers = 3) {
  const auto step = [](const BatchShape& shape) { return StepBytes{8000 * shape.own, 0}; };
  Workload work{.graph = {.nodes = 170'000, .edges = 2'300'000, .feature_width = 128},
                .model = {.history_widths = std::vector<int64_t>(layers - 1, 256),
                          .batch_statistics = batch_statistics,
                          .step = step,
                          .sampled_step = [=](const auto& layers) { return step(layers[0]); }},
                .task = {40, 40},
                .batches_open = options.parts == 0,
                .training_nodes = 90'000};
  if (device_mib) work.free_device_bytes = *device_mib * kMiB;
  options = with_method(options, {work.graph.nodes, work.training_nodes, layers});
  work.method = &method_named(options.method);
  work.samples = work.method->sample_sizes(work, options, nullptr);
  options = with_parts(options, work, mib * kMiB);
  const Choice choice = choose_placement(work, options, mib * kMiB, [&](int64_t parts) {
    // Small clusters cut most edges.
    Schema graph = work.graph;
    graph.edges *= parts > 1024 ? 3 : 1;
    CutSizes cut = estimated_cut(graph, parts);
    cut.labeled_share = labeled_share;
    return cut;
  });
  EXPECT_LE(choice.footprint.total().ram_bytes, mib * kMiB);
  return with_choice(options, work, choice);
}

TEST(Defaults, RoomBuysSmallClustersAndGradientHistories) {
  const TrainOptions roomy = chosen_within(4000, {});
  EXPECT_EQ(std::pair(roomy.parts, roomy.batch_size), std::pair(int64_t{20000}, int64_t{100}));
  EXPECT_EQ(roomy.partitioner, Partitioner::kPropagation);
  EXPECT_EQ(roomy.history.gradients, true);
  EXPECT_EQ(roomy.unlabeled, Unlabeled::kKeep);
  EXPECT_EQ(roomy.keep_sums, true);
  EXPECT_GT(roomy.eval_clusters, 10 * roomy.batch_size);

  const TrainOptions tight = chosen_within(300, {});
  EXPECT_LT(tight.parts, 2000);
  EXPECT_EQ(tight.partitioner, Partitioner::kAuto);
  EXPECT_EQ(tight.batching, Batching::kFixed);
  EXPECT_EQ(tight.history.gradients, false);
  EXPECT_EQ(tight.keep_sums, false);
}

TEST(Defaults, GivenBatchesGetNothingThatWouldDifferFromStoreToStore) {
  const TrainOptions given = chosen_within(4000, {.parts = 8000, .batch_size = 80});
  EXPECT_EQ(given.history.gradients, false);
  EXPECT_EQ(given.keep_sums, false);
  EXPECT_EQ(given.eval_clusters, 0);
}

TEST(Defaults, APredictionTakesItsRunsLargeBatchesOnlyIfTheyFit) {
  const MethodNeeds inference_alone;
  const auto step = [](const BatchShape& shape) { return StepBytes{0, 40'000 * shape.own}; };
  const Workload work{.graph = {.nodes = 20'000, .edges = 200'000, .feature_width = 16},
                      .model = {.history_widths = {16}, .step = step},
                      .task = {8, 8},
                      .method = &inference_alone,
                      .trains = false};
  TrainOptions run{.parts = 500, .batch_size = 20, .eval_clusters = 500};
  run.batch_size = gas_method().tried_clusters(run);
  EXPECT_EQ(estimated_choice(work, run, 4000 * kMiB).placement.eval_clusters, 500);
  EXPECT_LE(estimated_choice(work, run, 200 * kMiB).footprint.total().ram_bytes, 200 * kMiB);
}

TEST(Defaults, ADeepModelTakesFewStepsAndNoLateGradients) {
  const TrainOptions deep = chosen_within(16'000, {}, 1, false, {}, /*layers=*/8);
  EXPECT_EQ(deep.parts / deep.batch_size, 6);
  EXPECT_EQ(deep.history.gradients, false);
}

TEST(Defaults, AnAcceleratorHasGradientHistoriesOnlyInItsOwnMemory) {
  EXPECT_EQ(chosen_within(4000, {}, 1, false, /*device_mib=*/40'000).history.gradients, true);
  EXPECT_EQ(chosen_within(4000, {}, 1, false, /*device_mib=*/600).history.gradients, false);
}

TEST(Defaults, ClustersWithoutLabelsAreLeftOutEvenOnDisk) {
  for (const int64_t mib : {300, 4000}) {
    const TrainOptions options = chosen_within(mib, {}, 0.1);
    EXPECT_EQ(options.batching, Batching::kBalanced);
    EXPECT_EQ(options.unlabeled, Unlabeled::kSkip);
  }
  EXPECT_EQ(chosen_within(4000, {.eval_every = 5}, 0.1).unlabeled, Unlabeled::kRefresh);
}

TEST(Defaults, BatchStatisticsInInferenceMatchThoseInTraining) {
  EXPECT_EQ(chosen_within(4000, {}).batching, Batching::kBalanced);
  EXPECT_EQ(chosen_within(4000, {}, 1, /*batch_statistics=*/true).batching, Batching::kFixed);
  const TrainOptions sampled{.method = Method::kNeighbor};
  EXPECT_EQ(chosen_within(4000, sampled).parts, 1024);
  EXPECT_EQ(chosen_within(4000, sampled, 1, /*batch_statistics=*/true).parts, 20000);
}

TEST(Defaults, SamplesShrinkToTheBudget) {
  const TrainOptions sampled{.sampling = {{10}}, .eval_method = EvalMethod::kSampled};
  EXPECT_EQ(chosen_within(4000, sampled).batch_size, 1024);
  EXPECT_LT(chosen_within(300, sampled).batch_size, 1024);
}

}  // namespace
}  // namespace hindsight::test
