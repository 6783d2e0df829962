// The Trainer's losses, optimisers and schedule, against arithmetic written out here.

#include <cmath>

#include <hindsight/engine/learn/schedule.h>
#include <hindsight/models/sage.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

using Losses = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Losses);
using Steps = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Steps);

using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::Pointwise;

// The training nodes' scores under Scripted's default layer, and their labels as 0 or 1 per class.
std::pair<torch::Tensor, torch::Tensor> training_rows(const Dataset& data,
                                                      const torch::Tensor& weight) {
  const torch::Tensor train = as_longs(data.splits.train);
  torch::Tensor labels = as_longs(data.labels.values);
  labels =
      data.labels.multi_label ? labels.reshape({-1, kClasses}) : torch::one_hot(labels, kClasses);
  return {features_of(data).to(torch::kDouble).mm(weight.to(torch::kDouble)).index_select(0, train),
          labels.to(torch::kDouble).index_select(0, train)};
}

double first_loss(const Dataset& data, TrainOptions options) {
  options.epochs = 1;
  options.lr = 0;
  options.accelerator = test_accelerator();
  return Trainer(std::make_shared<Scripted>(), data, options).fit().epochs[0].loss;
}

TEST_P(Losses, SingleLabel) {
  const Dataset data = random_problem();
  const auto [scores, labels] = training_rows(data, Scripted().weight);
  const torch::Tensor terms = -labels * scores.log_softmax(1);
  const torch::Tensor counts = labels.sum(0);
  const auto weighted = [&](const torch::Tensor& weights) {
    return ((terms * weights).sum() / (counts * weights).sum()).item<double>();
  };
  const Method full = Method::kFull;
  EXPECT_NEAR(first_loss(data, {.method = full}), weighted(torch::ones({3})), 1e-5);
  EXPECT_NEAR(first_loss(data, small_batches(1)), weighted(torch::ones({3})), 1e-5);
  EXPECT_NEAR(first_loss(data, {.method = full, .class_weights = {1, 0, 5}}),
              weighted(torch::tensor({1.0, 0.0, 5.0})), 1e-5);
  EXPECT_NEAR(first_loss(data, {.method = full, .balance_classes = true}),
              weighted(1 - labels.mean(0)), 1e-5);
  Dataset one_class = data;
  std::erase_if(one_class.splits.train, [&](NodeId node) { return data.labels.values[node] != 0; });
  EXPECT_EQ(first_loss(one_class, {.method = full, .class_weights = {0, 1, 1}}), 0);

  const Loss own = [](const torch::Tensor& s, const torch::Tensor& y) {
    return (s - torch::one_hot(y, kClasses)).square().mean();
  };
  EXPECT_NEAR(first_loss(data, {.method = full, .loss = own}),
              (scores - labels).square().mean().item<double>(), 1e-4);
}

TEST_P(Losses, MultiLabel) {
  const Dataset data = random_problem(0, {.multi_label = true});
  const auto [scores, labels] = training_rows(data, Scripted().weight);
  const torch::Tensor members = -labels * scores.sigmoid().log();
  const torch::Tensor others = (labels - 1) * (-scores).sigmoid().log();
  const torch::Tensor share = labels.mean(0);
  const Method full = Method::kFull;
  EXPECT_NEAR(first_loss(data, small_batches(1)), (members + others).mean().item<double>(), 1e-5);
  EXPECT_NEAR(first_loss(data, {.method = full, .class_weights = {1, 0, 5}}),
              ((members + others) * torch::tensor({1.0, 0.0, 5.0})).mean().item<double>(), 1e-5);
  EXPECT_NEAR(first_loss(data, {.method = full, .balance_classes = true}),
              (((1 - share) * members) + (share * others)).mean().item<double>(), 1e-5);
  EXPECT_EQ(Trainer(std::make_shared<Scripted>(), data).options().metric, Metric::kMicroF1);
}

// Full-batch steps on cross-entropy plus the sum of the squared weights over ten.
torch::Tensor weight_after(const Dataset& data, const TrainOptions& options) {
  torch::Tensor weight = Scripted().weight.detach().to(torch::kDouble);
  torch::Tensor mean = torch::zeros_like(weight);
  torch::Tensor square = torch::zeros_like(weight);
  for (int step = 1; step <= options.epochs; ++step) {
    const torch::Tensor leaf = weight.clone().requires_grad_();
    const auto [scores, labels] = training_rows(data, leaf);
    ((-labels * scores.log_softmax(1)).sum(1).mean() + (leaf.square().sum() / 10)).backward();
    torch::Tensor gradient = leaf.grad();
    if (options.clip > 0) gradient *= std::min(1.0, options.clip / gradient.norm().item<double>());
    gradient += options.weight_decay * weight;
    if (options.optimizer == Optimizer::kSgd) {
      mean = (options.momentum * mean) + gradient;
      weight -= options.rate() * mean;
      continue;
    }
    mean = (0.9 * mean) + (0.1 * gradient);
    square = (0.999 * square) + (0.001 * gradient.square());
    weight -= options.rate() * mean / (1 - std::pow(0.9, step)) /
              ((square / (1 - std::pow(0.999, step))).sqrt() + 1e-8);
  }
  return weight;
}

TEST_P(Steps, AreTheTextbookOnes) {
  Dataset data = random_problem();
  data.splits.val.clear();  // So the last weights stay.
  const std::map<std::string, TrainOptions> cases{
      {"adam", {}},
      {"adam with decay", {.weight_decay = 0.3}},
      {"sgd", {.optimizer = Optimizer::kSgd}},
      {"momentum", {.optimizer = Optimizer::kSgd, .momentum = 0.9, .weight_decay = 0.3}},
      {"tight clip", {.optimizer = Optimizer::kSgd, .weight_decay = 0.3, .clip = 0.1}},
      {"loose clip", {.optimizer = Optimizer::kSgd, .clip = 100}}};
  for (const auto& [name, settings] : cases) {
    TrainOptions options = settings;
    options.method = Method::kFull;
    options.accelerator = test_accelerator();
    options.epochs = 4;
    options.lr = 0.1;
    const auto model = std::make_shared<Scripted>();
    model->script = [&](int, const Embeddings& x, const Subgraph&, LayerState& state) {
      state.add_loss(model->weight.square().sum() / 10);
      return x.own().mm(model->weight);
    };
    EXPECT_EQ(Trainer(model, data, options).fit().best_epoch, 4);
    EXPECT_TRUE(close(model->weight, weight_after(data, options), 1e-5)) << name;
  }
}

TEST(Optimizers, DecayEachGroupByItsLongestName) {
  const auto model =
      std::make_shared<Sage>(kShape, Sage::Options{{.layers = 11, .hidden = 4, .dropout = 0}});
  for (const torch::Tensor& weight : model->parameters()) weight.detach().fill_(0.125);
  Trainer(model, random_problem(),
          {.method = Method::kFull,
           .epochs = 1,
           .optimizer = Optimizer::kSgd,
           .lr = 1,
           .weight_decay = 0.25,
           .group_decay = {{"layers.1", 0.5}, {"layers.1.neighbors.bias", 0}},
           .loss = [](const torch::Tensor& scores, const auto&) { return 0 * scores.sum(); }})
      .fit();
  const auto kept = [&](const std::string& name) {
    return 8 * model->named_parameters()[name].mean().item<double>();
  };
  EXPECT_EQ(kept("layers.0.root.weight"), 0.75);
  EXPECT_EQ(kept("layers.1.root.weight"), 0.5);
  EXPECT_EQ(kept("layers.1.neighbors.bias"), 1);
  EXPECT_EQ(kept("layers.10.root.weight"), 0.75);
}

struct ScriptedRun {
  TrainResult result;
  std::vector<double> rates;
  std::vector<double> weights;  // After each epoch.
  double final_weight = 0;
  double final_steps = 0;  // A buffer that counts them.
};

// A run in which epoch e gets `right[e - 1]` of the 12 validation and test nodes right, and every
// gradient is -1, so that a weight is the sum of the rates so far.
ScriptedRun run_with_scores(const std::vector<int64_t>& right, TrainOptions options) {
  const Dataset data = random_problem();
  const auto model = std::make_shared<Scripted>();
  model->weight.detach().zero_();
  const torch::Tensor steps = model->register_buffer("steps", torch::zeros({}));
  ScriptedRun run;
  model->script = [&](int, const Embeddings&, const Subgraph& graph, LayerState& state) {
    if (model->is_training()) steps.add_(1);
    state.add_loss(-model->weight.sum());
    const torch::Tensor wrong = own_ids(graph).ge(5 * right.at(run.rates.size()));
    const torch::Tensor labels = as_longs(data.labels.values).index_select(0, own_ids(graph));
    return torch::one_hot((labels + wrong).remainder(kClasses), kClasses).to(torch::kFloat);
  };
  options.method = Method::kFull;
  options.optimizer = Optimizer::kSgd;
  options.lr = 1;
  options.epochs = std::ssize(right);
  options.on_epoch = [&](const EpochReport& report) {
    run.rates.push_back(report.lr);
    run.weights.push_back(model->weight.mean().item<double>());
  };
  run.result = Trainer(model, data, options).fit();
  run.final_weight = model->weight.mean().item<double>();
  run.final_steps = steps.item<double>();
  return run;
}

TEST(Schedule, LowersTheRateOnPlateausStopsEarlyAndRestoresTheBestEpoch) {
  const std::vector<int64_t> right{3, 2, 3, 1, 6, 6, 5, 5, 5, 5, 5, 5};
  const ScriptedRun run = run_with_scores(right, {.lr_patience = 2, .min_lr = 0.2});
  EXPECT_THAT(run.rates, ElementsAre(1, 1, 1, 0.5, 0.5, 0.5, 0.5, 0.25, 0.25, 0.2, 0.2, 0.2));
  EXPECT_NEAR(run.weights.back(), 6.1, 1e-5);
  EXPECT_EQ(run.result.best_epoch, 5);
  EXPECT_EQ(run.result.best_val, 0.5);
  EXPECT_EQ(run.result.test, 0.5);
  EXPECT_EQ(run.final_weight, 4);
  EXPECT_EQ(run.final_steps, 5);

  EXPECT_THAT(run_with_scores(right, {.early_stop = 3}).weights, ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(run_with_scores(right, {.early_stop = 4}).result.epochs.size(), 9);
}

TEST(Schedule, EvaluatesEveryFewEpochsAndAfterTheLast) {
  const std::vector<int64_t> right{12, 3, 12, 6, 3};
  const ScriptedRun run = run_with_scores(right, {.eval_every = 2});
  std::vector<double> scores;
  scores.reserve(right.size());
  for (const EpochReport& report : run.result.epochs) {
    scores.push_back(chosen(report.scores.val, Metric::kAccuracy).value_or(-1));
  }
  EXPECT_THAT(scores, Pointwise(DoubleEq(), {-1.0, 0.25, -1.0, 0.5, 0.25}));
  EXPECT_EQ(run.result.best_epoch, 4);

  std::string notices;
  const ScriptedRun never = run_with_scores(
      right, {.early_stop = 1, .eval_every = 0, .reporter = collect_notices(notices)});
  EXPECT_EQ(never.result.best_epoch, 5);
  EXPECT_EQ(never.result.best_val, std::nullopt);
  EXPECT_THAT(notices, ::testing::HasSubstr("nothing is validated"));
}

}  // namespace
}  // namespace hindsight::test
