#include <cmath>

#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

using Training = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Training);

using ::testing::AllOf;
using ::testing::Each;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::Lt;
using ::testing::SizeIs;

std::shared_ptr<ScalableGNN> ready_model(const std::string& name = "sage", double dropout = 0) {
  return ready_model_with(name, {{"dropout", std::to_string(dropout)}});
}

double accuracy_of(const torch::Tensor& scores, const Dataset& data) {
  return scores.argmax(1).eq(as_longs(data.labels.values)).to(torch::kDouble).mean().item<double>();
}

TEST_P(Training, LearnsAndPredictsInTheUsersOrder) {
  const Dataset data = problem_on(random_graph(0, {.nodes = 300, .edges = 600}), 0);
  for (const Method method : {Method::kGas, Method::kFull}) {
    TrainOptions options = small_batches(40);
    options.method = method;
    const auto model = ready_model();
    Trainer trainer(model, data, options);
    const TrainResult result = trainer.fit();
    EXPECT_THAT(result.test, ::testing::Optional(Gt(0.85)));
    EXPECT_EQ(model->history_bytes() == 0, method == Method::kFull);
    EXPECT_EQ(trainer.partition().edge_cut == 0, method == Method::kFull);

    const torch::Tensor scores = trainer.predict();
    EXPECT_TRUE(close(scores, whole_graph_output(*model, data)));
    const torch::Tensor right = scores.argmax(1).eq(as_longs(data.labels.values));
    EXPECT_EQ(right.index_select(0, as_longs(data.splits.test)).sum().item<double>() / 60,
              result.test);
  }
}

TEST(Trainer, ScoresBatchStatisticsOnBatchesAsMixedAsThoseOfTraining) {
  const auto expect_learnt = [](Dataset data, Method method) {
    data.val_data = std::make_shared<Dataset>(data);
    torch::manual_seed(0);
    const TrainOptions options{.method = method,
                               .parts = 64,
                               .batch_size = 16,
                               .cache_partition = false,
                               .epochs = 25,
                               .lr = 0.02};
    const auto model = ready_models().make(
        {"gin", {{"layers", "2"}, {"hidden", "16"}, {"batch-statistics", "true"}}},
        {data.features.width, data.labels.num_classes});
    const SplitScores scores = Trainer(model, data, options).fit().epochs.back().scores;
    EXPECT_GT(scores.train.value_or(Scores()).at("accuracy"), 0.9);
    EXPECT_GT(scores.val.value_or(Scores()).at("accuracy"), 0.9);
  };
  // METIS's neighbouring clusters share a class.
  expect_learnt(generate_sbm({.nodes = 2000,
                              .blocks = 4,
                              .cut = 0.05,
                              .features = 8,
                              .classes = 4,
                              .signal = 0.5,
                              .label_noise = 0}),
                Method::kGas);

  // A set of small graphs, sorted by class.
  Dataset sorted = problem_on(paths(std::vector<NodeId>(1500, 2)), 0);
  for (NodeId node = 0; node < sorted.num_nodes(); ++node) {
    float* row = &sorted.features.values[node * kFeatures];
    int32_t& label = sorted.labels.values[node];
    std::swap(row[label], row[node / 1000]);
    label = node / 1000;
  }
  expect_learnt(sorted, Method::kFull);
}

TEST_P(Training, RepeatsARunOnlyForTheSameSeed) {
  require_repeatable_bits();
  const auto train = [](uint64_t seed) {
    TrainOptions options = small_batches(3);
    options.seed = seed;
    return losses_of(Trainer(ready_model("sage", 0.5), random_problem(), options).fit());
  };
  EXPECT_EQ(train(1), train(1));
  EXPECT_NE(train(1), train(2));
}

TEST_P(Training, ScoresAndPredictsASecondGraph) {
  int64_t steps = 0;
  TrainOptions options = small_batches(2);
  options.parts = 4;
  options.eval_graphs = 8;
  options.reporter.on_progress = [&](std::string_view task, int64_t, int64_t total) {
    if (task == "inference") steps = total;
  };
  const auto model = ready_model("gcn");
  Trainer trainer(model, problem_on(paths({8000}), 0), options);
  trainer.fit();

  // Returns the number of batches.
  const auto check = [&](const std::vector<NodeId>& lengths) {
    Dataset other = problem_on(paths(lengths), 1);
    const torch::Tensor expected = whole_graph_output(*model, other);
    EXPECT_NEAR(trainer.score(other).at("accuracy"), accuracy_of(expected, other), 1e-4);
    other.labels = {};
    other.splits = {};
    EXPECT_TRUE(close(trainer.predict(other), expected));
    return steps / model->num_layers();
  };
  EXPECT_EQ(check(std::vector<NodeId>(20, 5)), 3) << "whole graphs, eight to a batch";
  EXPECT_EQ(check({140000}), 35) << "cut into clusters of 2,000 nodes, two to a batch";
  std::vector<NodeId> giant_and_dust(16, 1);
  giant_and_dust[0] = 4000;
  EXPECT_EQ(check(giant_and_dust), 1) << "isolated nodes are no graphs of their own";
}

TEST_P(Training, ValidatesAndTestsOnSeparateGraphs) {
  Dataset data = random_problem();
  const Dataset val = random_problem(1);
  const Dataset test = random_problem(2);
  data.val_data = std::make_shared<Dataset>(val);
  data.test_data = std::make_shared<Dataset>(test);
  const auto model = ready_model();
  Trainer trainer(model, data, small_batches(5));
  const TrainResult result = trainer.fit();
  EXPECT_EQ(result.best_val, accuracy_of(whole_graph_output(*model, val), val));
  EXPECT_EQ(result.test, accuracy_of(whole_graph_output(*model, test), test));

  // A graph may lack the last class, and may bring separate graphs of its own.
  Dataset fewer = val;
  for (int32_t& label : fewer.labels.values) label %= 2;
  fewer.labels.num_classes = 2;
  fewer.val_data = std::make_shared<Dataset>(fewer);
  EXPECT_EQ(trainer.score(fewer).at("accuracy"),
            accuracy_of(whole_graph_output(*model, val), fewer));

  Dataset other = val;
  other.labels.num_classes = 4;
  EXPECT_THAT([&] { trainer.score(other); }, Refuses("the problem", "3 classes"));
  other.labels = {};
  other.splits = {};
  EXPECT_THAT([&] { trainer.score(other); }, Refuses("no labelled nodes"));
  other.features = {.width = 1, .values = std::vector<float>(60)};
  EXPECT_THAT([&] { trainer.predict(other); }, Refuses("has 1 features", "trained on 6"));
}

TEST_P(Training, MeasuresHowStaleTheHistoriesWere) {
  require_repeatable_bits();
  const auto train = [](double lr, bool measure) {
    TrainOptions options = small_batches(2);
    options.lr = lr;
    options.history_error = measure;
    return Trainer(ready_model(), random_problem(), options).fit();
  };
  EXPECT_THAT(train(0, true).epochs[0].history_error, AllOf(SizeIs(2), Each(Lt(1e-6))));
  EXPECT_THAT(train(0.02, true).epochs[0].history_error, AllOf(SizeIs(2), Each(Gt(1e-2))));
  EXPECT_THAT(train(0.02, false).epochs[0].history_error, SizeIs(0));
  EXPECT_EQ(losses_of(train(0.02, true)), losses_of(train(0.02, false)));
}

TEST_P(Training, NamesTheBufferSizeThatItNeeds) {
  require_repeatable_bits();
  const Dataset data = problem_on(random_graph(3, {.hub = true}), 3);
  const auto train = [&](int64_t buffer_size) {
    TrainOptions options = small_batches(5);
    options.history.buffer_size = buffer_size;
    options.history_error = true;
    return losses_of(Trainer(ready_model(), data, options).fit());
  };
  int64_t needed = 0;
  try {
    train(2);
  } catch (const InputError& error) {
    const std::string message = error.what();
    ASSERT_THAT(message, AllOf(HasSubstr("buffer-size 2 is too small"), HasSubstr("at least ")));
    needed = std::stoll(message.substr(message.find("at least ") + 9));
  }
  ASSERT_GT(needed, 2);
  EXPECT_EQ(train(needed), train(0));
  EXPECT_THAT([&] { train(needed - 1); }, Refuses("at least " + std::to_string(needed)));

  TrainOptions without_histories = small_batches(1);
  without_histories.history.buffer_size = 1;
  EXPECT_NO_THROW(Trainer(std::make_shared<Scripted>(), data, without_histories).fit());
}

TEST_P(Training, TrainsEveryModelOnAwkwardGraphs) {
  struct Case {
    std::string name;
    Graph graph;
    int64_t parts;
    int64_t batch_size;
    std::string notice;
  };
  const std::vector<Case> cases{
      {"directed, loops and repeats", random_graph(1, {.edges = 900, .directed = true}), 6, 2},
      {"one part", random_graph(2), 1, 5},
      {"more parts than nodes", random_graph(3, {.nodes = 12}), 99, 1, "lowered from 99 to 12"},
      {"parts left empty", random_graph(4, {.hub = true}), 50, 1, "empty"},
      {"batches of one node", paths({10}), 10, 1},
      {"no edges", paths(std::vector<NodeId>(20, 1)), 4, 1},
      {"one node", paths({1}), 0, 0},
      {"a hub", random_graph(5, {.nodes = 400, .edges = 0, .hub = true}), 20, 2}};
  for (const Case& awkward : cases) {
    for (const std::string name : {"gin", "sage", "gcn"}) {
      SCOPED_TRACE(name + "; " + awkward.name);
      std::string notices;
      TrainOptions options = small_batches(2);
      options.parts = awkward.parts;
      options.batch_size = awkward.batch_size;
      options.history.place = Place::kRam;
      options.reporter = collect_notices(notices);
      const Dataset data = problem_on(awkward.graph, 0);
      const auto model = ready_model(name);
      Trainer trainer(model, data, options);
      EXPECT_THAT(losses_of(trainer.fit()), Each(AllOf(Gt(0), Lt(INFINITY))));
      EXPECT_THAT(notices, HasSubstr(awkward.notice));
      const torch::Tensor scores = trainer.predict();
      EXPECT_TRUE(scores.isfinite().all().item<bool>());
      EXPECT_TRUE(close(scores, whole_graph_output(*model, data)));
    }
  }
}

TEST_P(Training, PushesButDoesNotStepWhereABatchHasNoTrainingNode) {
  // Each node pushes the number of the epoch, so a row that was not pushed shows as an error.
  const auto model = std::make_shared<Scripted>(ModelOptions{.history_widths = {kFeatures}});
  const torch::Tensor start = model->weight.detach().clone();
  double epoch = 0;
  model->script = [&](int layer, const Embeddings& x, const Subgraph&, LayerState&) {
    if (model->is_training()) epoch = 1;
    return layer == 0 ? torch::full_like(x.own(), epoch) : x.own().mm(0 * model->weight);
  };
  Dataset data = random_problem();
  data.splits.train = {0};
  TrainOptions options = small_batches(1);
  options.optimizer = Optimizer::kSgd;
  options.lr = 1;
  options.weight_decay = 0.5;
  options.history_error = true;
  options.unlabeled = Unlabeled::kKeep;
  const TrainResult result = Trainer(model, data, options).fit();
  EXPECT_THAT(result.epochs[0].history_error, ::testing::ElementsAre(0));
  EXPECT_TRUE(close(model->weight, start / 2)) << "one step of decay, not three";
}

TEST(Trainer, StopsWhenTheLossIsNotFiniteAndSparesTheWeights) {
  const auto model = std::make_shared<Scripted>();
  int calls = 0;
  TrainOptions options = small_batches(9);
  options.loss = [&](const torch::Tensor& scores, const torch::Tensor&) {
    return scores.square().mean() * (++calls == 5 ? INFINITY : 1);
  };
  EXPECT_THAT([&] { Trainer(model, random_problem(), options).fit(); },
              Refuses<Error>("loss became inf", "epoch 2, batch 2", "lower lr"));
  EXPECT_TRUE(model->weight.isfinite().all().item<bool>());
}

TEST_P(Training, StopsByTheEndOfAnEpochWhoseLossIsNotFinite) {
  TrainOptions options = small_batches(9);
  options.loss = [](const torch::Tensor& scores, const auto&) { return scores.sum() * NAN; };
  EXPECT_THAT([&] { Trainer(ready_model(), random_problem(), options).fit(); },
              Refuses<Error>("nan in epoch 1", "lower lr"));
}

TEST(Trainer, RefusesBadDataAndOptions) {
  Dataset data = random_problem();
  const auto training = [&](const TrainOptions& options) {
    return [&data, options] { Trainer(ready_model(), data, options).fit(); };
  };
  EXPECT_THAT([&] { Trainer(nullptr, data).fit(); }, Refuses("null"));
  EXPECT_THAT(training({.epochs = 0}), Refuses("epochs", "at least 1", "got 0"));
  EXPECT_THAT(training({.lr = NAN}), Refuses("lr", "nan"));
  EXPECT_THAT(training({.momentum = 0.9}), Refuses("momentum", "sgd"));
  EXPECT_THAT(training({.class_weights = {1, 2}}), Refuses("2 values", "3 classes"));
  EXPECT_THAT(training({.class_weights = {0, 0, 0}}), Refuses("class-weights are all 0"));
  EXPECT_THAT(training({.balance_classes = true, .class_weights = {1, 2, 3}}), Refuses("only one"));
  EXPECT_THAT(training({.group_decay = {{"layers.0.ro", 1}}}),
              Refuses("'layers.0.ro'", "layers.0.root.weight"));
  const auto unreduced = [](const torch::Tensor& scores, const auto&) { return scores; };
  EXPECT_THAT(training({.parts = 1, .loss = unreduced}), Refuses("scalar", "[36, 3]"));

  data.splits.val = {3};
  EXPECT_THAT([&] { return Trainer(ready_model(), data, {.metric = Metric::kRocAuc}); },
              Refuses("ROC AUC", "two classes"));
  data.features.values[(17 * kFeatures) + 4] = NAN;
  EXPECT_THAT(training({}), Refuses("node 17", "column 4"));
  data = random_problem();
  data.splits.train.clear();
  EXPECT_THAT(training({}), Refuses("no labelled training nodes"));
}

}  // namespace
}  // namespace hindsight::test
