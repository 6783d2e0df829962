#include <hindsight/engine/learn/learner.h>
#include <hindsight/engine/learn/optimizer.h>
#include <hindsight/runtime/rank_group.h>
#include <hindsight/tests/engine/id_problems.h>
#include <hindsight/tests/models/cases.h>
#include <hindsight/tests/ranks/world.h>
#include <hindsight/tests/support/attributed_graph.h>

namespace hindsight::test {
namespace {

using RankSteps = DeviceTest;
HINDSIGHT_TEST_ON(RankSteps, "cpu", "stand_in");

torch::Tensor gradient_of(const torch::nn::Module& model) {
  std::vector<torch::Tensor> parts;
  for (const torch::Tensor& weight : model.parameters())
    parts.push_back(
        (weight.grad().defined() ? weight.grad() : torch::zeros_like(weight)).cpu().flatten());
  return torch::cat(parts);
}

// The first step of so many epochs, at a rate of 0, which leaves the last one's gradient.
void take_first_steps(ScalableGNN& model, const PreparedRun& data, int epochs) {
  TrainOptions options = data.options();
  options.lr = 0;
  const Objective objective = data.inputs.task->objective(data.graph(), options);
  const TrainingState state(model, nullptr, *data.inputs.task, options);
  Learner learner(model, objective, options, state);
  for (int epoch = 0; epoch < epochs; ++epoch) learner.run_epoch(0, 1, data.loader.epoch(0));
}

void scale_weights(const torch::nn::Module& model, double factor) {
  for (const torch::Tensor& weight : model.parameters()) weight.detach().mul_(factor);
}

// Of the mean loss over all `groups`, each of which sees the histories that `fill` leaves.
torch::Tensor gradient_alone(ScalableGNN& model, const SubgraphLoader& whole,
                             const std::vector<ClusterGroup>& groups,
                             const std::function<void()>& fill) {
  int64_t labelled = 0;
  for (Batch& batch : batches_of(whole, groups)) {
    fill();
    model.train();
    const torch::Tensor scores = model.forward(batch).index_select(0, batch.train_rows);
    at::cross_entropy_loss(scores, batch.train_labels, {}, at::Reduction::Sum).backward();
    labelled += batch.num_train();
  }
  return gradient_of(model) / labelled;
}

TEST_P(RankSteps, TheAveragedGradientIsOneProcessOnTheSameBatchesAndHistories) {
  require_repeatable_bits();  // A last bit can switch a ReLU, and with it a gradient.
  const std::vector<GraphCase> graphs = graph_cases_for_device();
  size_t turn = 0;
  for (const ModelCase& kind : model_cases()) {
    const GraphCase& graph = graphs[turn++ % graphs.size()];
    SCOPED_TRACE(fmt::format("{} on {}", kind.name, graph.name));
    const auto model = kind.make(kPlain);
    const PreparedRun data = prepared_for(*model, graph.data, on_all_ranks(three_steps(1)));
    model->attach(data.loader, data.options().history);
    const EvalSubgraphLoader inference(data.loader);
    model->infer(inference, {});
    scale_weights(*model, 0.5);  // So that the histories are stale.
    take_first_steps(*model, data, 1);

    const auto alone = kind.make(kPlain);
    const SubgraphLoader whole = whole_loader(graph.data, data.loader);
    alone->attach(whole);
    std::vector<ClusterGroup> all;
    for (const auto& step : groups_on_all_ranks(inference.grouping(), 0))
      all.insert(all.end(), step.begin(), step.end());
    scale_weights(*alone, 0.5);
    const auto fill = [&, buffers = kind.make(kPlain)->buffers()] {
      const torch::NoGradGuard no_gradients;
      for (size_t i = 0; i < buffers.size(); ++i) alone->buffers()[i].copy_(buffers[i]);
      scale_weights(*alone, 2);
      alone->eval();
      for (int pass = 1; pass < alone->num_layers(); ++pass) {
        for (Batch& batch : batches_of(whole, all)) alone->forward(batch);
      }
      scale_weights(*alone, 0.5);
    };
    const auto first_step = groups_on_all_ranks(data.loader.grouping(), 0).front();
    EXPECT_TRUE(close(gradient_of(*model), gradient_alone(*alone, whole, first_step, fill), 1e-5));
    EXPECT_TRUE(same_on_all_ranks(gradient_of(*model)));
  }
}

TEST_P(RankSteps, WithGradientHistoriesItBecomesTheWholeGraphs) {
  const Dataset graph = random_problem();
  for (const Place place : {Place::kAuto, Place::kDisk}) {
    TrainOptions options = on_all_ranks(three_steps(1));
    options.batch_size = options.parts;
    options.history = {.place = place, .gradients = true};
    const auto model = seeded<Sage>(kPlain);
    const PreparedRun data = prepared_for(*model, graph, options);
    model->attach(data.loader, data.options().history);
    model->infer(EvalSubgraphLoader(data.loader), {});
    const auto alone = seeded<Sage>(kPlain);
    const SubgraphLoader whole = whole_loader(graph, data.loader);
    alone->attach(whole);
    const torch::Tensor exact = gradient_alone(*alone, whole, whole.grouping().groups(0), [] {});
    take_first_steps(*model, data, 1);
    EXPECT_FALSE(close(gradient_of(*model), exact, 1e-5));
    take_first_steps(*model, data, model->num_layers() - 1);
    EXPECT_TRUE(close(gradient_of(*model), exact, 1e-5));
  }
}

TEST_P(RankSteps, WeightsAndRunningStatisticsStayIdentical) {
  const Dataset data = random_problem();
  for (TrainOptions options : {three_steps(3), sampled_steps(3)}) {
    // Wide enough for several buckets, and with other weights on each rank at first.
    const auto model = ready_model_with("sage", {{"hidden", "200"}, {"batch-norm", "true"}});
    scale_weights(*model, 1 + world().rank());
    torch::Tensor statistics = model->buffers().front().clone();
    options.on_epoch = [&](const EpochReport& report) {
      EXPECT_TRUE(same_on_all_ranks(state_of(*model)));
      EXPECT_TRUE(same_on_all_ranks(
          torch::tensor({report.loss, chosen(report.scores.val, Metric::kAccuracy).value_or(-1)})));
      EXPECT_FALSE(std::exchange(statistics, model->buffers().front().cpu().clone())
                       .equal(model->buffers().front().cpu()));
    };
    EXPECT_EQ(Trainer(model, data, on_all_ranks(options)).fit().epochs.size(), 3);
  }
}

TEST(RankRuns, AParameterThatOnlySomeRanksReachGetsTheirGradient) {
  const auto model = std::make_shared<Scripted>();
  const torch::Tensor unused = model->register_parameter("unused", torch::ones({70'000}));
  const torch::Tensor shift = model->register_parameter("shift", torch::zeros({kClasses}));
  const torch::Tensor limits = model->register_buffer("limits", torch::tensor({0.1F, INFINITY}));
  model->script = [&](int, const Embeddings& x, const Subgraph&, LayerState&) {
    const torch::Tensor scores = x.own().mm(model->weight);
    return world().rank() == 1 ? scores + shift : scores;
  };
  TrainOptions options = on_all_ranks(three_steps(2));
  options.weight_decay = 0.1;
  Trainer(model, random_problem(), options).fit();
  EXPECT_TRUE(same_on_all_ranks(state_of(*model)));
  EXPECT_GT(shift.abs().min().item<float>(), 0);
  EXPECT_TRUE(unused.eq(1).all().item<bool>());
  EXPECT_TRUE(limits.equal(torch::tensor({0.1F, INFINITY})));
}

TEST(RankRuns, OneSeedGivesTheSameBitsWhereverRowsLive) {
  const Dataset data = id_problem(Inputs::kDenseAndIds, 150);
  const std::vector<std::function<void(TrainOptions&)>> changes{
      [](TrainOptions&) {},
      [](TrainOptions& o) {
        o.history.place = Place::kRam, o.prefetch = 2, o.storage.remote_cache_size = 0;
      },
      [](TrainOptions& o) {
        o.history.place = o.embedding.place = Place::kDisk;
        o.storage.feature_store = o.storage.edge_store = HostPlace::kDisk;
      },
      [](TrainOptions& o) {
        o.storage.cache_policy = CachePolicy::kLru, o.storage.remote_cache_size = 1600;
      },
      [](TrainOptions& o) { o.sample_ahead = true, o.storage.remote_cache_size = 1 << 20; }};
  TrainOptions clusters = three_steps(3);
  clusters.history = {.type = RowType::kBf16, .gradients = true};
  clusters.refresh_error = 0.2;
  for (TrainOptions usual : {clusters, sampled_steps(3)}) {
    usual.batching = Batching::kRegroup;
    usual.max_steps = usual.method == Method::kNeighbor ? 4 : 0;
    if (usual.method == Method::kAuto) usual.method = Method::kGas;
    const Outcome first = outcome_of("sage", data, on_all_ranks(usual));
    for (const auto& change : changes) {
      SCOPED_TRACE(&change - changes.data());
      TrainOptions options = on_all_ranks(usual);
      change(options);
      expect_identical(outcome_of("sage", data, options), first);
    }
    ++usual.seed;
    EXPECT_NE(outcome_of("sage", data, on_all_ranks(usual)).losses(), first.losses());
  }
}

TEST(RankRuns, BoundaryRowsTravelInTheHistorysPrecision) {
  const auto sent = [](RowType type) {
    TrainOptions options = on_all_ranks(three_steps(1));
    options.history.type = type;
    const Outcome outcome = outcome_of("sage", random_problem(), options, {{"hidden", "512"}});
    return static_cast<double>(outcome.result.best().traffic.exchanged_bytes);
  };
  const double full = sent(RowType::kFp32);
  EXPECT_NEAR(sent(RowType::kBf16) / full, 0.5, 0.02);
  EXPECT_NEAR(sent(RowType::kInt8) / full, 0.25, 0.02);
}

TEST(RankRuns, RanksWithoutLabelsOrClustersKeepStep) {
  Dataset data = id_problem(Inputs::kDenseAndIds);
  data.splits.train.resize(1);
  std::vector<TrainOptions> cases(9, three_steps(3));
  cases[0].unlabeled = Unlabeled::kKeep;
  cases[1].unlabeled = Unlabeled::kSkip;
  cases[2].unlabeled = cases[3].unlabeled = Unlabeled::kRefresh;
  cases[3].batching = Batching::kFixed;
  cases[4].history.gradients = true;
  cases[5].halo_rate = 0.5;
  cases[6].parts = 2;
  cases[6].history.place = cases[6].embedding.place = Place::kDisk;
  cases[7].method = Method::kFull;
  cases[8] = sampled_steps(3);
  cases[8].eval_method = EvalMethod::kSampled;
  for (TrainOptions& options : cases) {
    SCOPED_TRACE(&options - cases.data());
    options.history_error = true;
    const Outcome outcome = outcome_of("gcn", data, on_all_ranks(options), {{"dropout", "0"}});
    EXPECT_LT(outcome.losses().back(), outcome.losses().front());
    EXPECT_TRUE(same_on_all_ranks(outcome.state));
  }
  expect_alike(outcome_of("gcn", data, on_all_ranks(cases[7]), {{"dropout", "0"}}),
               outcome_of("gcn", data, cases[7], {{"dropout", "0"}}));
}

// Any other neighbour, or a gradient that missed its row of the table, would show in the weights.
TEST_P(RankSteps, SampledTrainingEqualsOneProcess) {
  const auto expect_same_run = [](const std::string& model, const Dataset& data,
                                  TrainOptions options) {
    options.optimizer = Optimizer::kSgd;  // Adam makes much of a gradient that is only rounding.
    options.momentum = 0.5;
    options.lr = 0.1;
    SCOPED_TRACE(model);
    const Outcome alone = outcome_of(model, data, options, {{"dropout", "0"}});
    expect_alike(outcome_of(model, data, on_all_ranks(options), {{"dropout", "0"}}), alone);
  };
  TrainOptions options = sampled_steps(2);
  options.clip = 0.1;
  expect_same_run("sage", id_problem(Inputs::kDenseAndIds), options);
  options.class_weights = std::vector<double>(kClasses, 1);
  options.class_weights.back() = 20;
  expect_same_run("sage", random_problem(), options);
  if (test_accelerator()) return;
  for (const Inputs inputs : {Inputs::kNone, Inputs::kSparseAndIds})
    expect_same_run("gcn", id_problem(inputs), sampled_steps(2));
  const Dataset weighted = problem_on(random_graph(1, {.directed = true, .weighted = true}), 1);
  options = sampled_steps(2);
  options.sampling.replace = true;
  options.eval_method = EvalMethod::kSampled;
  options.storage.feature_type = RowType::kBf16;
  expect_same_run("gcn", weighted, options);
  options = sampled_steps(2);
  options.sampling.induced = true;
  options.standardize_features = true;
  expect_same_run("gcn", weighted, options);
  options.clip = 0.5;
  expect_same_run("pna", random_problem(), options);
}

TEST(RankRuns, ABatchNormGetsSeedsOfEveryOwner) {
  const auto own_share = [](const std::string& batch_norm) {
    const auto model = ready_model_with("sage", {{"batch-norm", batch_norm}});
    const PreparedRun data = prepared_for(*model, random_problem(), on_all_ranks(sampled_steps(1)));
    double owned = 0;
    for (const Batch& batch : NeighborLoader(data.loader, 1000, data.options().sampling).epoch(1)) {
      for (const NodeId seed : batch.nodes->own)
        owned += shard_of(*batch.source)->owns(seed) ? 1 : 0;
    }
    return world().together().sum_of(owned) /
           static_cast<double>(data.loader.graph()->splits.train.size());
  };
  EXPECT_GT(own_share("false"), 0.75);
  EXPECT_NEAR(own_share("true"), 1.0 / world().size(), 0.2);
}

TEST(RankRuns, SamplesCarryTheirEdgeAttributes) {
  Dataset data = random_problem();
  data.graph = with_test_attributes(data.graph, kClasses);
  for (const bool induced : {false, true}) {
    const auto losses = [&](const Ranks& ranks) {
      const auto model = std::make_shared<Scripted>(ModelOptions{.edges = {.attributes = true}});
      model->script = [&](int, const Embeddings& x, const Subgraph& graph, LayerState&) {
        const torch::Tensor messages =
            x.joined().mm(model->weight).index_select(0, graph.sources()) *
            graph.edge_attributes().sin();
        return torch::zeros({graph.num_own(), kClasses}).index_add(0, graph.targets(), messages);
      };
      TrainOptions options = sampled_steps(2);
      options.sampling = {.fanout = {2}, .induced = induced};
      options.ranks = ranks;
      return losses_of(Trainer(model, as_source(data), options).fit());
    };
    EXPECT_THAT(losses(world()), ::testing::Pointwise(::testing::DoubleNear(1e-4), losses({})));
  }
}

}  // namespace
}  // namespace hindsight::test
