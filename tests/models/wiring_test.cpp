// The options that the ready-made models share.

#include <hindsight/tests/models/cases.h>

namespace hindsight::test {
namespace {

using Family = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Family);

// An epoch in training mode, where batch norm uses each batch's statistics.
void expect_epoch_like(ScalableGNN& model, const Reference::Layer& layer, const GraphCase& graph) {
  Reference reference(model, graph.data, layer);
  const SubgraphLoader loader =
      loader_of(graph.data, graph.partition, {.batch_size = 3, .edges = model.edge_rules()});
  model.attach(loader);
  for (Batch& batch : loader.epoch(0)) expect_same_step(model, reference, batch);
}

TEST_P(Family, EveryWiringMatchesTheReference) {
  const GraphCase graph = graph_cases().back();
  for (unsigned bits = 0; bits < 32; ++bits) {
    const auto on = [&](unsigned bit) { return ((bits >> bit) & 1U) != 0; };
    const Wiring wiring{on(0), on(1), on(2), on(3), on(4)};
    for (const int64_t layers : {1, 3}) {
      SCOPED_TRACE(fmt::format("wiring {:05b}, {} layers", bits, layers));
      Architecture architecture = kPlain;
      architecture.layers = layers;
      expect_epoch_like(*seeded_with<Sage>({architecture, wiring}), StackLayer{sage_conv, wiring},
                        graph);
    }
  }
}

TEST_P(Family, EveryModelMatchesTheReferenceInTraining) {
  for (const ModelCase& kind : model_cases()) {
    SCOPED_TRACE(kind.name);
    expect_epoch_like(*kind.make(kPlain), kind.reference, graph_cases().back());
  }
}

std::vector<double> losses_with(const std::string& model, const Dataset& data,
                                const std::map<std::string, std::string>& options,
                                const TrainOptions& batches = small_batches(2)) {
  return losses_of(Trainer(ready_model_with(model, options), data, batches).fit());
}

TEST_P(Family, EachDropoutActsInTrainingAlone) {
  require_repeatable_bits();
  const Dataset data = random_problem();
  const std::map<std::string, std::string> none{{"dropout", "0"}, {"input-dropout", "0"}};
  for (const std::string& model : ready_models().names()) {
    const std::vector<double> plain = losses_with(model, data, none);
    for (const std::string key :
         {"dropout", "input-dropout", "edge-dropout", "attention-dropout"}) {
      if (!ready_models().resolved({model}).options.contains(key)) continue;
      SCOPED_TRACE(fmt::format("{}; {}", model, key));
      std::map<std::string, std::string> one = none;
      one[key] = "0.3";
      EXPECT_NE(losses_with(model, data, one), plain);
      EXPECT_TRUE(whole_graph_output(*ready_model_with(model, one), data)
                      .equal(whole_graph_output(*ready_model_with(model, none), data)));
    }
  }
}

TEST_P(Family, ThePenaltyComesFromItsNoiseAlone) {
  const Dataset data = random_problem();
  const auto model = ready_model_with("gat", {{"attention-dropout", "0.5"},
                                              {"edge-dropout", "0.5"},
                                              {"lipschitz", "1"},
                                              {"lipschitz-noise", "0"}});
  const SubgraphLoader loader =
      loader_of(data, metis(data.graph, 1), {.edges = model->edge_rules()});
  model->attach(loader);
  for (Batch& batch : loader.epoch(0)) {
    const torch::Tensor zero = model->forward(batch).new_zeros({});
    EXPECT_LT(batch.state.with_added_losses(zero).item<double>(), 1e-5);
  }
}

TEST_P(Family, EveryModelTrainsWithoutEdgesAndOnBatchesOfOneNode) {
  const auto finite = ::testing::Each(::testing::Truly([](double x) { return std::isfinite(x); }));
  TrainOptions single = small_batches(2);
  single.parts = 10;
  single.batch_size = 1;
  single.partitioner = Partitioner::kRandom;
  for (const std::string& model : ready_models().names()) {
    SCOPED_TRACE(model);
    EXPECT_THAT(losses_with(model, problem_on(paths(std::vector<NodeId>(30, 1)), 0), {}), finite);
    EXPECT_THAT(losses_with(model, problem_on(paths({10}), 0), {}, single), finite);
  }
}

TEST(ReadyModels, EachLearnsWithItsDefaults) {
  const Dataset data = generate_sbm(
      {.nodes = 800, .blocks = 8, .features = 16, .classes = 4, .signal = 0.6, .label_noise = 0});
  for (const std::string& name : ready_models().names()) {
    torch::manual_seed(0);
    const auto model = ready_models().make({name, {{"hidden", "32"}}}, {16, 4});
    const TrainOptions options{
        .parts = 16, .batch_size = 4, .cache_partition = false, .epochs = 15};
    EXPECT_GT(Trainer(model, data, options).fit().best_val.value_or(0), 0.9) << name;
  }
}

TEST(ReadyModels, RefuseValuesOutOfRangeFromCodeToo) {
  EXPECT_THAT([] { Gat(kShape, {.heads = 0}); }, Refuses("heads must be at least 1"));
  EXPECT_THAT([] { Gat(kShape, {.heads = 5}); }, Refuses("multiple of heads", "128 and 5"));
  EXPECT_THAT([] { Appnp(kShape, {.alpha = 2}); }, Refuses("alpha must be from 0 to 1"));
  EXPECT_THAT([] { Sage(kShape, {{.layers = 0}}); }, Refuses("layers must be at least 1"));
  EXPECT_THAT([] { Pna(kShape, {.pairs = {.scalers = {}}}); }, Refuses("scalers", "one or more"));
}

}  // namespace
}  // namespace hindsight::test
