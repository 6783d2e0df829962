#include <cmath>

#include <hindsight/engine/learn/weight_average.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

using Stale = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Stale);

// Every row of its one history holds the number of steps so far, from 1.
class StepCounter : public Scripted {
 public:
  StepCounter() : Scripted({.history_widths = {1}}) {
    script = [this](int layer, const Embeddings& x, const Subgraph& graph, LayerState&) {
      if (layer == 0) return torch::full({graph.num_own(), 1}, steps_).to(graph.device());
      if (is_training()) {
        ages += (steps_ - x.halo()).sum().item<double>();
        pulled += static_cast<double>(graph.num_halo());
        ++steps_;
      }
      return x.own().mm(weight.narrow(0, 0, 1));
    };
  }

  double ages = 0;
  double pulled = 0;

 private:
  double steps_ = 1;
};

TEST_P(Stale, TheReportedAgeIsThatOfTheRowsWhichStepsPulled) {
  for (const int64_t eval_every : {1, 0}) {
    const auto model = std::make_shared<StepCounter>();
    TrainOptions options = small_batches(3);
    options.batch_size = 1;
    options.eval_every = eval_every;
    options.on_epoch = [&](const EpochReport& report) {
      EXPECT_GT(report.staleness.age, 1);
      EXPECT_NEAR(report.staleness.age,
                  std::exchange(model->ages, 0) / std::exchange(model->pulled, 0), 1e-9);
    };
    Trainer(model, random_problem(), options).fit();
  }
}

TEST_P(Stale, TheProbeFindsTheErrorOfAKnownDrift) {
  // Both clusters step, and the probe follows the first: the other's rows hold 1 instead of 2.
  TrainOptions options = small_batches(1);
  options.parts = 2;
  options.batch_size = 1;
  const TrainResult result =
      Trainer(std::make_shared<StepCounter>(), random_problem(), options).fit();
  EXPECT_THAT(result.epochs[0].staleness.error, ::testing::ElementsAre(0.5));
}

TEST_P(Stale, NothingIsStaleUnderFrozenWeightsOrWithoutAHalo) {
  TrainOptions options = small_batches(1);
  options.lr = 0;
  options.refresh_error = 1e-3;
  const auto staleness = [&] {
    const auto model = ready_model_with("gcn2", {{"dropout", "0"}, {"layers", "4"}});
    return Trainer(model, random_problem(), options).fit().epochs[0].staleness;
  };
  const Staleness frozen = staleness();
  EXPECT_THAT(frozen.error,
              ::testing::AllOf(::testing::SizeIs(3), ::testing::Each(::testing::Lt(1e-5))));
  EXPECT_EQ(frozen.refreshes, 0);
  options.method = Method::kFull;
  EXPECT_TRUE(staleness().error.empty());
}

TEST_P(Stale, RefreshesFollowTheMeasuredErrorWithoutEvaluation) {
  TrainOptions options = small_batches(1);
  options.parts = 60;
  options.batch_size = 4;
  options.eval_every = 0;
  const auto staleness = [&](double limit) {
    options.refresh_error = limit;
    const auto model = std::make_shared<StepCounter>();
    const Dataset data = problem_on(random_graph(0, {.nodes = 8000, .edges = 16000}), 0);
    const Staleness reported = Trainer(model, data, options).fit().epochs[0].staleness;
    EXPECT_NEAR(reported.age, model->ages / model->pulled, 1e-9);
    return reported;
  };
  const Staleness never = staleness(0);
  const Staleness sometimes = staleness(0.4);
  const Staleness always = staleness(1e-6);
  EXPECT_EQ(never.refreshes, 0);
  EXPECT_GT(sometimes.refreshes, 0);
  EXPECT_LT(sometimes.age, never.age);
  EXPECT_EQ(always.refreshes, 15);
  EXPECT_EQ(always.age, 0);
}

TEST_P(Stale, ARefreshLeavesRunningStatisticsAlone) {
  require_repeatable_bits();
  TrainOptions options = small_batches(1);
  options.batch_size = 1;
  options.eval_every = 0;
  const auto first_mean = [&](double limit) {
    options.refresh_error = limit;
    options.lr = 0;
    const auto model = ready_model_with("sage", {{"batch-norm", "true"}});
    const TrainResult result = Trainer(model, random_problem(), options).fit();
    EXPECT_EQ(result.epochs[0].staleness.refreshes > 0, limit > 0);
    return model->named_buffers()["norms.0.running_mean"].cpu();
  };
  EXPECT_TRUE(first_mean(1e-6).equal(first_mean(0)));
}

TEST_P(Stale, LipschitzEstimatesAreTheSpectralNormsOfLinearLayers) {
  const auto model = std::make_shared<Scripted>(ModelOptions{.history_widths = {kClasses}});
  model->script = [&](int layer, const Embeddings& x, const Subgraph& graph, LayerState&) {
    return layer == 0 ? x.own().mm(model->weight) : aggregate(x, graph);
  };
  const Dataset path = problem_on(paths({9}), 0);
  const auto estimates = Trainer(model, path, small_batches(1)).lipschitz_estimates();
  ASSERT_EQ(estimates.size(), 2);
  const auto of_weight = at::linalg_svdvals(model->weight.cpu()).max().item<double>();
  EXPECT_NEAR(estimates[0].value_or(0), of_weight, 0.01 * of_weight);
  EXPECT_NEAR(estimates[1].value_or(0), 2 * std::cos(std::numbers::pi / 10), 0.02);
}

TEST(Lipschitz, EveryReadyModelHasAnEstimateForEachLayerOnDenseRows) {
  for (const std::string& name : ready_models().names()) {
    const auto model = ready_model_with(name);
    const auto estimates =
        Trainer(model, random_problem(0, {.sparse = true}), small_batches(1)).lipschitz_estimates();
    EXPECT_THAT(estimates,
                ::testing::ElementsAre(std::nullopt, ::testing::Optional(::testing::Gt(0)),
                                       ::testing::Optional(::testing::Gt(0))))
        << name;
    for (const torch::Tensor& weight : model->parameters()) EXPECT_FALSE(weight.grad().defined());
  }
}

TEST(WeightAverage, FavoursLateStepsForgetsEarlierEpochsAndGivesTheWeightsBack) {
  const Scripted model;
  const torch::Tensor weight = model.weight.detach();
  WeightAverage average(model);
  for (const double offset : {100.0, 0.0}) {
    average.begin_epoch();
    for (const double value : {1.0, 2.0, 3.0}) {
      weight.fill_(offset + value);
      average.add_step();
    }
  }
  {
    const WeightAverage::Applied applied(&average);
    EXPECT_NEAR(weight[0][0].item<double>(), (1 * 1 + 9 * 2 + 45 * 3) / 55.0, 1e-6);
  }
  EXPECT_EQ(weight[0][0].item<double>(), 3);
}

TEST_P(Stale, AveragedWeightsAreEvaluatedAndKeptButNotTrainedOn) {
  require_repeatable_bits();
  TrainOptions options = small_batches(3);
  options.method = Method::kNeighbor;
  options.batch_size = 4;
  const Dataset data = random_problem();
  Trainer plain(ready_model_with("sage"), data, options);
  options.average_weights = true;
  Trainer averaged(ready_model_with("sage"), data, options);
  const TrainResult result = averaged.fit();
  EXPECT_EQ(losses_of(result), losses_of(plain.fit()));
  EXPECT_FALSE(close(averaged.predict(), plain.predict()));
  const torch::Tensor val = as_longs(data.splits.val);
  const torch::Tensor right = averaged.predict().argmax(1).eq(as_longs(data.labels.values));
  EXPECT_NEAR(right.index({val}).to(torch::kDouble).mean().item<double>(),
              result.best_val.value_or(-1), 1e-9);
}

}  // namespace
}  // namespace hindsight::test
