// Every model under neighbour sampling.

#include <hindsight/engine/tasks/class_scores.h>
#include <hindsight/tests/models/cases.h>

namespace hindsight::test {
namespace {

using Sampling = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Sampling);

NeighborLoader samples_of(const GraphCase& graph, const ScalableGNN& model, int64_t seeds,
                          int64_t fanout) {
  return {loader_of(graph.data, graph.partition, {.edges = model.edge_rules()}),
          seeds,
          {.fanout = std::vector(model.num_layers(), fanout)}};
}

TrainOptions on_samples(int64_t epochs) {
  TrainOptions options = small_batches(epochs);
  options.method = Method::kNeighbor;
  options.batch_size = 8;
  options.sampling.fanout = {2};
  return options;
}

TEST_P(Sampling, WithEveryNeighbourSeedsGetTheWholeGraphsOutputsAndGradients) {
  for (const GraphCase& graph : graph_cases_for_device()) {
    for (const ModelCase& kind : model_cases()) {
      if (kind.batch_statistics) continue;
      SCOPED_TRACE(kind.name + "; " + graph.name);
      const auto model = kind.make(kPlain);
      const NeighborLoader loader = samples_of(graph, *model, 20, -1);
      model->attach(loader);
      model->train(!kind.running_statistics);
      Reference reference(*model, graph.data, kind.reference);
      const torch::Tensor whole = reference.forward(torch::arange(graph.data.num_nodes()));
      torch::Tensor expected_loss = torch::zeros({});
      for (Batch& batch : loader.epoch(0)) {
        const torch::Tensor output = model->forward(batch).cpu();
        const torch::Tensor expected = whole.index_select(0, own_ids(batch.graph));
        ASSERT_TRUE(close(output, expected));
        output.square().sum().backward();
        expected_loss = expected_loss + expected.square().sum();
      }
      expected_loss.backward();
      expect_same_gradients(*model, reference);
    }
  }
}

TEST_P(Sampling, LaborDrawsAsManyEdgesFromFewerNodes) {
  const Dataset data = problem_on(random_graph(2, {.nodes = 400, .edges = 8000}), 2);
  const auto edges_and_halo = [&](Sampler sampler) {
    const auto model = std::make_shared<Scripted>();
    std::pair<int64_t, int64_t> totals;
    model->script = [&](int, const Embeddings& x, const Subgraph& graph, LayerState&) {
      if (graph.num_own() == 40) {  // The other calls are the planner's.
        totals.first += graph.num_edges();
        totals.second += graph.num_halo();
      }
      return x.own().mm(model->weight);
    };
    TrainOptions options = on_samples(1);
    options.batch_size = 40;
    options.eval_every = 0;
    options.sampling.sampler = sampler;
    Trainer(model, data, options).fit();
    return totals;
  };
  const auto [edges, halo] = edges_and_halo(Sampler::kIndependent);
  const auto [labor_edges, labor_halo] = edges_and_halo(Sampler::kLabor);
  EXPECT_EQ(labor_edges, edges);
  EXPECT_LT(labor_halo, 3 * halo / 4);
}

TEST_P(Sampling, MeansAndSumsAllowForTheNeighboursDrawnAndLayersShrinkToTheSeeds) {
  const GraphCase graph = graph_cases()[4];
  const torch::Tensor features = features_of(graph.data);
  Scripted model({.history_widths = {kFeatures}});
  std::vector<torch::Tensor> owns;
  model.script = [&](int layer, const Embeddings& x, const Subgraph& edges, LayerState&) {
    owns.push_back(own_ids(edges));
    if (layer == 0) {
      EXPECT_TRUE(x.joined().cpu().equal(features.index({edges.node_ids().cpu()})));
    }
    const torch::Tensor targets = edges.targets().cpu();
    const torch::Tensor drawn = targets.bincount({}, edges.num_own()).unsqueeze(1);
    EXPECT_LE(drawn.max().item<int64_t>(), 2);
    const torch::Tensor sums =
        torch::zeros({edges.num_own(), kFeatures})
            .index_add(0, targets, x.joined().cpu().index({edges.sources().cpu()}));
    const torch::Tensor mean = aggregate(x, edges, {.reduce = Reduce::kMean});
    EXPECT_TRUE(close(mean, sums / drawn.clamp_min(1)));
    const torch::Tensor degrees = edges.degrees().cpu().narrow(0, 0, edges.num_own()).unsqueeze(1);
    EXPECT_TRUE(close(aggregate(x, edges, {.self_weight = torch::ones({1}).to(edges.device())}),
                      (mean.cpu() * degrees) + x.own().cpu()));
    return mean;
  };
  const NeighborLoader loader = samples_of(graph, model, 7, 2);
  model.attach(loader);
  const torch::Tensor labels = as_longs(graph.data.labels.values);
  std::vector<torch::Tensor> seeds;
  for (Batch& batch : loader.epoch(1)) {
    model.forward(batch);
    seeds.push_back(owns.back());
    EXPECT_EQ(seeds.back().size(0), 6) << "36 training nodes in batches of at most 7";
    EXPECT_GT(owns.front().size(0), 6);
    EXPECT_TRUE(owns.front().narrow(0, 0, 6).equal(seeds.back()));
    EXPECT_TRUE(batch.train_labels.cpu().equal(labels.index({seeds.back()})));
    owns.clear();
  }
  EXPECT_TRUE(torch::cat(seeds).msort().equal(as_longs(graph.data.splits.train)));
}

TEST_P(Sampling, WhereBytesLiveAndWhenSamplesAreDrawnChangesNoNumber) {
  require_repeatable_bits();
  Architecture noisy = kPlain;
  noisy.layers = 3;
  noisy.dropout = noisy.edge_dropout = 0.2;
  noisy.penalty.weight = 1;
  const std::vector<GraphCase> graphs = graph_cases();
  size_t turn = 0;
  for (const ModelCase& kind : model_cases()) {
    const GraphCase& graph = graphs[++turn % graphs.size()];
    SCOPED_TRACE(kind.name + "; " + graph.name);
    TrainOptions options = on_samples(2);
    options.sampling.replace = turn % 3 == 0;
    options.sampling.induced = turn % 4 == 0;
    options.eval_method = turn % 2 == 0 ? EvalMethod::kSampled : EvalMethod::kLayerwise;
    const auto numbers = [&](auto data) {
      Trainer trainer(kind.make(noisy), std::move(data), options);
      const TrainResult result = trainer.fit();
      return std::tuple{losses_of(result), result.best_val,
                        trainer.predict().sum().template item<double>()};
    };
    const auto in_ram = numbers(graph.data);
    options.prefetch = 3;
    EXPECT_EQ(numbers(graph.data), in_ram);
    options.history.place = Place::kDisk;
    options.storage.feature_store = options.storage.edge_store = HostPlace::kDisk;
    options.storage.cache_size = 4096;
    options.sample_ahead = turn % 3 != 1;
    EXPECT_EQ(numbers(as_source(graph.data)), in_ram);
  }
}

TEST_P(Sampling, SampledEvaluationWithEveryNeighbourIsLayerwiseEvaluation) {
  TrainOptions options = on_samples(2);
  options.sampling.fanout = {-1};
  const auto scores = [&](EvalMethod evaluation) {
    options.eval_method = evaluation;
    const auto model = ready_model_with("gcn");
    const SplitScores last = Trainer(model, random_problem(), options).fit().epochs.back().scores;
    EXPECT_EQ(model->history_bytes() == 0, evaluation == EvalMethod::kSampled);
    return std::vector{chosen(last.train, Metric::kAccuracy), chosen(last.val, Metric::kMeanRecall),
                       chosen(last.test, Metric::kAccuracy)};
  };
  EXPECT_EQ(scores(EvalMethod::kSampled), scores(EvalMethod::kLayerwise));
}

// As a PyGAS script has it.
class WiredByHand : public Scripted {
 public:
  WiredByHand() : Scripted({.history_widths = {kFeatures}}) {}

  torch::Tensor forward(Batch& batch) override {
    const Embeddings hidden = push_and_pull(0, aggregate(batch.x, batch.graph), batch);
    return aggregate(hidden, batch.graph);
  }
};

TEST_P(Sampling, AForwardPassWrittenByHandRunsUnchanged) {
  const GraphCase graph = four_rings();
  const torch::Tensor edges = DenseGraph(graph.data.graph).counts.to(torch::kFloat);
  const torch::Tensor whole = edges.mm(edges.mm(features_of(graph.data)));
  WiredByHand model;
  for (Batch& batch : samples_of(graph, model, 4, -1).epoch(0)) {
    const torch::Tensor output = model.forward(batch);
    EXPECT_TRUE(close(output, whole.index({own_ids(batch.graph)})));
  }
  for (Batch& batch : samples_of(graph, *ready_model_with("sage"), 4, -1).epoch(0))
    EXPECT_THAT([&] { model.forward(batch); }, Refuses("3 hops", "2 layers"));
}

}  // namespace
}  // namespace hindsight::test
