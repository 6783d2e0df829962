#include <hindsight/runtime/rank_group.h>
#include <hindsight/tests/engine/id_problems.h>
#include <hindsight/tests/models/cases.h>
#include <hindsight/tests/ranks/world.h>

namespace hindsight::test {
namespace {

using RankInference = DeviceTest;
HINDSIGHT_TEST_ON(RankInference, "cpu", "stand_in");

// With frozen weights, as many passes as layers give what layer-wise inference does.
torch::Tensor output_on_the_same_batches(ScalableGNN& model, const Dataset& data,
                                         const EvalSubgraphLoader& divided) {
  std::vector<ClusterGroup> groups;
  for (const auto& step : groups_on_all_ranks(divided.grouping(), 0))
    groups.insert(groups.end(), step.begin(), step.end());
  const SubgraphLoader whole = whole_loader(data, divided.in_order());
  model.attach(whole);
  model.eval();
  const torch::NoGradGuard no_gradients;
  const torch::Tensor output = torch::zeros({data.num_nodes(), kClasses});
  for (int pass = 0; pass < model.num_layers(); ++pass) {
    for (Batch& batch : batches_of(whole, groups))
      output.index_copy_(0, own_ids(batch.graph), model.forward(batch).cpu());
  }
  return output;
}

TEST_P(RankInference, EqualsOneProcessOnTheSameBatches) {
  const std::vector<GraphCase> graphs = graph_cases_for_device();
  const std::vector<StoreCase> stores = store_cases();
  size_t turn = 0;
  for (const ModelCase& kind : model_cases()) {
    for (int i = 0; i < (test_accelerator() ? 1 : 3); ++i, ++turn) {
      const GraphCase& graph = graphs[turn % graphs.size()];
      const StoreCase& store = stores[turn % stores.size()];
      SCOPED_TRACE(fmt::format("{} on {}, {}", kind.name, graph.name, store.name));
      TrainOptions options = on_all_ranks(three_steps(1));
      options.history = store.history;
      options.prefetch = store.prefetch;
      const auto model = kind.make(kPlain);
      const PreparedRun data = prepared_for(*model, graph.data, options);
      model->attach(data.loader, data.options().history);
      const EvalSubgraphLoader loader(data.loader);
      EXPECT_TRUE(close(model->infer(loader),
                        output_on_the_same_batches(*kind.make(kPlain), graph.data, loader)));
    }
  }
}

TEST(RankData, EachHoldsOnlyItsOwnEdgesAndHistories) {
  const Dataset data = problem_on(random_graph(0, {.nodes = 300, .edges = 2000}), 0);
  const auto model = ready_model_with("sage");
  const PreparedRun prepared = prepared_for(*model, data, on_all_ranks(three_steps(1)));
  model->attach(prepared.loader);
  const ClusteredGraph& graph = *prepared.loader.graph();
  const NodeId own = shard_of(graph)->own_rows();
  EXPECT_EQ(world().together().sum_of(own), 300);
  EXPECT_LT(own, 360 / world().size());
  EXPECT_EQ(prepared.partition.rank_share, world().together().max_of(own) / 300.0);
  EXPECT_EQ(model->history_bytes(), int64_t{own} * 2 * 8 * 4);
  const int64_t edges = std::ssize(graph.topology->incoming({0, 300}).sources);
  EXPECT_EQ(world().together().sum_of(edges), data.graph.num_edges());
}

// With no learning, both have the same weights throughout.
TEST(RankScores, AreThoseOfAllNodesAndOfSeparateGraphs) {
  for (const bool multi_label : {false, true}) {
    Dataset data = random_problem(0, {.multi_label = multi_label});
    if (multi_label) {
      data.val_data =
          std::make_shared<Dataset>(problem_on(paths({5, 9, 4}), 1, {.multi_label = true}));
      data.test_data = std::make_shared<Dataset>(
          problem_on(random_graph(2, {.nodes = 5000, .edges = 20'000}), 2, {.multi_label = true}));
    }
    TrainOptions options = three_steps(1);
    options.lr = 0;
    options.metric = Metric::kRocAuc;
    options.standardize_features = true;
    const SplitScores alone = outcome_of("gcn", data, options).result.best().scores;
    const SplitScores shared = outcome_of("gcn", data, on_all_ranks(options)).result.best().scores;
    for (const auto split : {&SplitScores::train, &SplitScores::val, &SplitScores::test}) {
      for (const Metric metric : {Metric::kAccuracy, Metric::kMeanRecall, Metric::kRocAuc})
        EXPECT_NEAR(chosen(shared.*split, metric).value_or(-1),
                    chosen(alone.*split, metric).value_or(-2), 1e-4);
    }
  }
}

TEST(RankPredictions, AStandardisedRunTakesASparseGraph) {
  const SharedFolder folder;
  const Dataset sparse = random_problem(1, {.sparse = true});
  Dataset data = random_problem();
  data.val_data = std::make_shared<Dataset>(sparse);
  TrainOptions options = on_all_ranks(three_steps(1));
  options.standardize_features = true;
  options.checkpoint = folder / "checkpoint";
  Trainer trainer(sage_for(kFeatures), as_source(data), options);
  trainer.fit();
  TrainOptions run = trainer.options();
  const Predictions shared = predict(*sage_for(kFeatures), as_source(sparse), run, {});
  if (!world().first()) return;
  run.ranks = {};
  const Predictions alone = predict(*sage_for(kFeatures), as_source(sparse), run, {});
  EXPECT_TRUE(close(rows_of(shared.scores), rows_of(alone.scores)));
}

TEST(RankPredictions, ReachTheFirstRankAndEqualOneProcess) {
  const SharedFolder folder;
  for (const Inputs inputs : {Inputs::kNone, Inputs::kDenseAndIds}) {
    const Dataset data = id_problem(inputs);
    TrainOptions options = on_all_ranks(three_steps(2));
    options.checkpoint = folder / "checkpoint";
    Trainer trainer = table_trainer(data, options);
    trainer.fit();
    const auto predicted = [&](const Dataset& graph, const Ranks& ranks,
                               const PredictOptions& wanted) {
      TrainOptions run = trainer.options();
      run.ranks = ranks;
      return predict(*sage_for(input_width(data, options)), as_source(graph), run, wanted);
    };
    for (const Dataset& graph : {data, id_problem(inputs, 90)}) {
      for (const PredictOptions& wanted :
           {PredictOptions{.embeddings = true}, PredictOptions{{{41, 3, 41, 17}}, true}}) {
        const Predictions shared = predicted(graph, world(), wanted);
        if (!world().first()) {
          EXPECT_EQ(shared.scores.rows(), 0);
          continue;
        }
        const Predictions alone = predicted(graph, {}, wanted);
        EXPECT_TRUE(close(rows_of(shared.scores), rows_of(alone.scores)));
        EXPECT_TRUE(close(rows_of(shared.embeddings.value_or(shared.scores)),
                          rows_of(alone.embeddings.value_or(alone.scores))));
      }
    }
    EXPECT_TRUE(close(trainer.predict(), rows_of(predicted(data, {}, {}).scores)));
    EXPECT_TRUE(close(trainer.predict(data), trainer.predict()));
  }
}

TEST(RankPredictions, OneRankPredictsAnotherGraphWithoutTheOthers) {
  const Dataset data = random_problem();
  const TrainOptions options = on_all_ranks(three_steps(2));
  const auto model = sage_for(input_width(data, options));
  Trainer trainer(model, data, options);
  trainer.fit();
  if (!world().first()) return;
  const Dataset other = problem_on(random_graph(5, {.nodes = 90, .edges = 300}), 5);
  EXPECT_TRUE(close(trainer.predict(other), whole_graph_output(*model, other)));
}

}  // namespace
}  // namespace hindsight::test
