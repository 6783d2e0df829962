#include <set>

#include <hindsight/kernels/device/tensors.h>
#include <hindsight/tests/models/cases.h>

namespace hindsight::test {
namespace {

using Prediction = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Prediction);

torch::Tensor tensor_of(const PredictedRows& rows) {
  std::vector<float> values;
  rows.read([&](int64_t first_row, std::span<const float> some) {
    EXPECT_EQ(first_row * rows.width(), std::ssize(values));
    values.insert(values.end(), some.begin(), some.end());
  });
  return torch::tensor(values).reshape({rows.rows(), rows.width()});
}

// A finished run, whose best epoch need not be its last.
struct FinishedRun {
  FinishedRun(const ModelCase& kind, const Dataset& data, RowType type = RowType::kFp32)
      : kind(kind), trainer(kind.make(kPlain), as_source(data), [&] {
          TrainOptions options = small_batches(4);
          options.checkpoint = folder / "checkpoint";
          options.history.type = type;
          return options;
        }()) {
    trainer.fit();
  }

  Predictions on(const Dataset& data, const PredictOptions& options = {},
                 bool on_disk = false) const {
    TrainOptions run = trainer.options();
    if (on_disk) {
      run.history.place = Place::kDisk;
      run.storage.feature_store = run.storage.edge_store = HostPlace::kDisk;
    }
    return predict(*kind.make(kPlain), as_source(data), run, options);
  }

  ScratchFolder folder;
  ModelCase kind;
  Trainer trainer;
};

TEST_P(Prediction, RepeatsTheRunsOwnOnItsGraphAndOnANewOne) {
  require_repeatable_bits();
  const Dataset data = random_problem();
  const Dataset other = problem_on(random_graph(1, {.nodes = 70}), 1);
  for (const ModelCase& kind : model_cases()) {
    SCOPED_TRACE(kind.name);
    FinishedRun run(kind, data);
    for (const bool on_disk : {false, true}) {
      EXPECT_TRUE(tensor_of(run.on(data, {}, on_disk).scores).equal(run.trainer.predict()));
      EXPECT_TRUE(tensor_of(run.on(other, {}, on_disk).scores).equal(run.trainer.predict(other)));
    }
  }
}

TEST_P(Prediction, SomeNodesGetTheRowsOfAWholePass) {
  const std::vector<NodeId> nodes{24, 3, 17, 3};
  for (const GraphCase& graph : graph_cases_for_device()) {
    for (const ModelCase& kind : model_cases()) {
      SCOPED_TRACE(kind.name + "; " + graph.name);
      const FinishedRun run(kind, graph.data);
      const Predictions all = run.on(graph.data, {.embeddings = true});
      const Predictions some =
          run.on(graph.data, {.nodes = nodes, .embeddings = true}, kind.name == "gcn");
      if (!all.embeddings || !some.embeddings) FAIL() << "no embeddings";
      EXPECT_EQ(some.embeddings->width(), kind.make(kPlain)->history_widths().back());
      EXPECT_TRUE(
          close(tensor_of(some.scores), tensor_of(all.scores).index_select(0, as_longs(nodes))));
      EXPECT_TRUE(close(tensor_of(*some.embeddings),
                        tensor_of(*all.embeddings).index_select(0, as_longs(nodes))));
    }
  }
}

TEST_P(Prediction, SomeNodesAreRoundedAsTheHistoriesWere) {
  require_repeatable_bits();
  const Dataset data = random_problem();
  const FinishedRun run(model_cases().front(), data, RowType::kInt8);
  EXPECT_TRUE(tensor_of(run.on(data, {.nodes = std::vector<NodeId>{5}}).scores)
                  .equal(tensor_of(run.on(data).scores).narrow(0, 5, 1)));
}

TEST(Predictor, ComputesOnlyTheNodesThatTheAskedOnesDependOn) {
  const ScratchFolder folder;
  const Dataset data = problem_on(paths({100}), 0);
  const auto model =
      std::make_shared<Scripted>(ModelOptions{.history_widths = {kFeatures, kFeatures}});
  std::vector<std::set<int64_t>> computed(3);
  model->script = [&](int layer, const Embeddings& x, const Subgraph& graph, LayerState&) {
    const torch::Tensor ids = own_ids(graph);
    computed[layer].insert(ids.data_ptr<int64_t>(), ids.data_ptr<int64_t>() + ids.numel());
    return layer < 2 ? aggregate(x, graph) : x.own().mm(model->weight);
  };
  TrainOptions options = small_batches(1);
  options.checkpoint = folder / "checkpoint";
  Trainer trainer(model, data, options);
  trainer.fit();
  computed.assign(3, {});
  predict(*model, as_source(data), trainer.options(), {.nodes = std::vector<NodeId>{50}});
  EXPECT_EQ(computed, (std::vector<std::set<int64_t>>{{48, 49, 50, 51, 52}, {49, 50, 51}, {50}}));
}

TEST(Predictor, RefusesWhatDoesNotFitTheRun) {
  Dataset data = random_problem();
  const FinishedRun run(model_cases()[1], data);
  EXPECT_THAT([&] { run.on(data, {.nodes = std::vector<NodeId>{60}}); }, Refuses("no node 60"));
  EXPECT_THAT([&] { run.on(data, {.nodes = std::vector<NodeId>()}); }, Refuses("empty"));
  EXPECT_THAT([&] { predict(*seeded<Gcn>(kPlain), as_source(data), run.trainer.options()); },
              Refuses("another model"));
  data.features = {.width = 1, .values = std::vector<float>(60)};
  EXPECT_THAT([&] { run.on(data); }, Refuses("has 1 features", "trained on 6"));
}

}  // namespace
}  // namespace hindsight::test
