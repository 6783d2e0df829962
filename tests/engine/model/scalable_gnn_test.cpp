#include <cmath>
#include <set>

#include <hindsight/kernels/row_form.h>
#include <hindsight/models/sage.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

using Subclass = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Subclass);

SubgraphLoader six_clusters(const LoaderOptions& options = {.batch_size = 2}) {
  const Dataset data = random_problem();
  return loader_of(data, metis(data.graph, 6), options);
}

Batch first_batch(const SubgraphLoader& loader) { return std::move(*loader.epoch(0).begin()); }

std::shared_ptr<Sage> three_sage_layers(double penalty = 0) {
  torch::manual_seed(0);
  return std::make_shared<Sage>(
      kShape,
      Sage::Options{{.layers = 3, .hidden = 8, .dropout = 0, .penalty = {.weight = penalty}}});
}

TEST_P(Subclass, TellsASubclassWhatItGotWrong) {
  using Mistake = std::function<torch::Tensor(const torch::Tensor& right, LayerState&)>;
  // Layer 1 of 3 makes the mistake, in training or in inference.
  const auto expect_refusal = [](const Mistake& mistake, const auto& refusal) {
    Scripted model({.history_widths = {6, 4}, .carried_widths = {{"skip", 2}}});
    model.script = [&](int layer, const Embeddings& x, const Subgraph&, LayerState& state) {
      return layer == 1 ? mistake(x.own().narrow(1, 0, 4), state) : x.own();
    };
    const Dataset data = random_problem();
    const SubgraphLoader loader = loader_of(data, random_parts(data.graph, 3), {});
    model.attach(loader);
    Batch batch = first_batch(loader);
    EXPECT_THAT([&] { model.forward(batch); }, refusal);
    EXPECT_THAT([&] { model.infer(EvalSubgraphLoader(loader)); }, refusal);
    EXPECT_TRUE(model.is_training());
  };
  expect_refusal([](const auto& x, auto&) { return x.narrow(1, 0, 3); },
                 Refuses("layer 1", "shape [20, 4]", "[20, 3]"));
  expect_refusal([](const auto& x, auto&) { return x.repeat({2, 1}); },
                 Refuses("layer 1", "own node", "shape [20, 4]", "[40, 4]"));
  expect_refusal([](const auto& x, auto&) { return x.to(torch::kDouble); },
                 Refuses("layer 1", "Float", "Double"));
  expect_refusal([](const auto&, auto&) { return torch::Tensor(); }, Refuses("layer 1", "got"));
  expect_refusal([](const auto&, auto& state) { return state.carried("skip"); },
                 Refuses("layer 1", "'skip'", "no layer before it"));
  const auto carrying = [](const std::string& name) {
    return [name](const torch::Tensor& x, LayerState& state) {
      state.carry(name, x);
      return x;
    };
  };
  expect_refusal(carrying("skip"), Refuses("layer 1", "'skip'", "shape [20, 2]", "[20, 4]"));
  expect_refusal(carrying("other"), Refuses("layer 1", "'other'", "carried_widths"));
  expect_refusal(
      [](const torch::Tensor& x, LayerState& state) {
        state.add_loss(x);
        return x;
      },
      Refuses("layer 1", "scalar"));

  const auto model = std::make_shared<Scripted>();
  model->script = [](int, const Embeddings& x, const Subgraph&, LayerState&) { return x.own(); };
  EXPECT_THAT([&] { Trainer(model, random_problem(), {.method = Method::kFull}).fit(); },
              Refuses("the last layer", "class", "shape [60, 3]", "[60, 6]"));
}

TEST_P(Subclass, RefusesMisuseFromAnOwnLoop) {
  const auto model = three_sage_layers();
  const SubgraphLoader loader = six_clusters();
  Batch batch = first_batch(loader);
  EXPECT_THAT([&] { model->forward(batch); }, Refuses("attach(loader)"));
  EXPECT_THAT([&] { model->push_and_pull(2, batch.x.own(), batch); },
              Refuses("layer 2", "no hist"));
  EXPECT_THAT([&] { model->attach(six_clusters({.edges = {.self_loops = true}})); },
              Refuses("edge_rules()"));
  const auto wrong_store = [](int64_t rows, int64_t) { return ram_store(rows, 1); };
  EXPECT_THAT([&] { model->attach(loader, {.make_store = wrong_store}); }, Refuses("width 8"));
  EXPECT_THAT([] { Scripted({.history_widths = {4, 0}}).eval(); }, Refuses("widths", "got 0"));
  EXPECT_THAT([] { six_clusters({.batch_size = 0}); }, Refuses("batch-size", "got 0"));
  EXPECT_THAT([] { six_clusters({.prefetch = -1}); }, Refuses("prefetch", "-1"));
}

TEST_P(Subclass, RunsTheSameBatchTwice) {
  require_repeatable_bits();
  for (const Place place : {Place::kDevice, Place::kRam}) {
    const auto model = three_sage_layers(/*penalty=*/1);
    const SubgraphLoader loader = six_clusters();
    model->attach(loader, {.place = place});
    Batch batch = first_batch(loader);
    const auto step = [&] {
      const torch::Tensor loss = model->forward(batch).sum();
      const torch::Tensor total = batch.state.with_added_losses(loss);
      total.backward();
      return total.item<double>();
    };
    const double first = step();
    EXPECT_EQ(step(), first);
  }
}

TEST_P(Subclass, InferenceLeavesModesAndOtherGraphsHistoriesAlone) {
  require_repeatable_bits();
  const auto model = three_sage_layers();
  const SubgraphLoader loader = six_clusters();
  model->attach(loader);
  Batch batch = first_batch(loader);
  const torch::Tensor before = model->forward(batch);
  const auto frozen = model->named_modules()["layers.1"];
  frozen->eval();

  model->infer(EvalSubgraphLoader(six_clusters()));
  EXPECT_TRUE(model->forward(batch).equal(before));
  EXPECT_FALSE(model->infer(EvalSubgraphLoader(loader)).requires_grad());
  EXPECT_FALSE(model->forward(batch).equal(before));
  EXPECT_TRUE(model->is_training());
  EXPECT_FALSE(frozen->is_training());
}

TEST_P(Subclass, HistoryErrorIsRelativeToTheFreshRows) {
  Scripted model({.history_widths = {kFeatures, kFeatures}});
  double scale = 3;
  model.script = [&](int layer, const Embeddings& x, const Subgraph&, LayerState&) {
    return scale * (layer + 1) * x.own();
  };
  const SubgraphLoader loader = six_clusters();
  model.attach(loader);
  std::vector<double> errors;
  model.infer(EvalSubgraphLoader(loader), {.history_error = &errors});
  EXPECT_THAT(errors, ::testing::ElementsAre(1, 1));
  scale = 4;  // The rows go from 3x and 18x to 4x and 32x.
  model.infer(EvalSubgraphLoader(loader), {.history_error = &errors});
  EXPECT_THAT(errors, ::testing::Pointwise(::testing::DoubleNear(1e-6), {1.0 / 4, 14.0 / 32}));
}

TEST(Inference, MapsEachNodeOncePerParameterAndAnyOtherWeightPerBatch) {
  Scripted model({.history_widths = {kFeatures}});
  torch::Tensor parameter = model.register_parameter("narrowing", torch::randn({2, kFeatures}));
  std::function<torch::Tensor()> weight_of_batch;
  int shared = 0;
  model.script = [&](int, const Embeddings& x, const Subgraph&, LayerState&) {
    const torch::Tensor weight = weight_of_batch();
    const Embeddings mapped = map_linear(x, weight);
    shared += mapped.halo_rows().form().whole().defined() ? 1 : 0;
    EXPECT_TRUE(mapped.joined().equal(fused_linear({{x.joined(), weight}})));
    return x.own().tanh();
  };
  const auto batches_that_share = [&](std::function<torch::Tensor()> weight) {
    weight_of_batch = std::move(weight);
    model.infer(EvalSubgraphLoader(six_clusters()));
    return std::exchange(shared, 0);
  };
  EXPECT_EQ(batches_that_share([&] { return parameter; }), 6) << "two layers of three batches";
  EXPECT_EQ(batches_that_share([&] { return 2 * parameter; }), 0);
  EXPECT_EQ(batches_that_share([&] { return parameter.narrow(0, 0, 1); }), 0);
  EXPECT_EQ(batches_that_share([&] { return parameter.add_(1); }), 2) << "only each layer's first";
}

TEST_P(Subclass, GivesEveryCallLayerAndStepAKeyOfItsOwn) {
  Scripted model({.history_widths = {kFeatures}});
  std::set<uint64_t> keys;
  model.script = [&](int, const Embeddings& x, const Subgraph&, LayerState& state) {
    keys.insert({state.next_key().bits(), state.next_key().bits()});
    return x.own();
  };
  const SubgraphLoader loader = six_clusters();
  model.attach(loader);
  for (const int64_t epoch : {0, 1, 0}) {
    for (Batch& batch : loader.epoch(epoch)) model.forward(batch);
  }
  EXPECT_EQ(keys.size(), 24) << "2 calls, 2 layers, 3 batches and 2 different epochs";
}

using Loading = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Loading);

using Groups = std::vector<std::vector<int32_t>>;

Groups clusters_of(BatchRange batches) {
  Groups groups;
  std::vector<torch::Tensor> nodes;
  for (const Batch& batch : batches) {
    groups.push_back(batch.nodes->clusters);
    nodes.push_back(own_ids(batch.graph));
  }
  EXPECT_TRUE(torch::cat(nodes).msort().equal(torch::arange(60))) << "each node once";
  return groups;
}

TEST_P(Loading, CoverEveryNodeInAnOrderThatSeedAndEpochDecide) {
  using ::testing::UnorderedElementsAreArray;
  const SubgraphLoader loader = six_clusters({.batch_size = 2, .prefetch = 0});
  const Groups first = clusters_of(loader.epoch(0));
  EXPECT_THAT(clusters_of(loader.epoch(1)), ::testing::Not(UnorderedElementsAreArray(first)));
  EXPECT_EQ(clusters_of(loader.epoch(0)), first);
  EXPECT_NE(clusters_of(six_clusters({.batch_size = 2, .seed = 2}).epoch(0)), first);
  // These ranges outlive their loaders, and one is left early.
  BatchRange prefetched = six_clusters({.batch_size = 2, .prefetch = 2}).epoch(0);
  EXPECT_EQ(clusters_of(std::move(prefetched)), first);
  EXPECT_EQ(first_batch(six_clusters({.batch_size = 2, .prefetch = 2})).nodes->clusters, first[0]);

  const SubgraphLoader fixed = six_clusters({.batch_size = 2, .batching = Batching::kFixed});
  EXPECT_THAT(clusters_of(fixed.epoch(1)), UnorderedElementsAreArray(clusters_of(fixed.epoch(0))));

  const EvalSubgraphLoader inference(six_clusters({.batch_size = 4}));
  for (const auto contents : {EvalSubgraphLoader::Contents::kWithFeatures,
                              EvalSubgraphLoader::Contents::kWithoutFeatures}) {
    EXPECT_EQ(clusters_of(inference.batches(contents)), (Groups{{0, 1, 2, 3}, {4, 5}}));
  }
}

class BrokenFeatures final : public FeatureSource {
 public:
  int64_t width() const override { return kFeatures; }
  std::function<Rows()> fetch(Rows::Ids) const override { throw Error("the features are gone"); }
};

TEST(Loaders, PassOnAFailureOfAUsersFeatureSource) {
  ClusteredGraph graph = *six_clusters().graph();
  graph.features = std::make_shared<BrokenFeatures>();
  for (const int64_t prefetch : {0, 2}) {
    const SubgraphLoader loader(std::make_shared<ClusteredGraph>(graph), {.prefetch = prefetch});
    EXPECT_THAT([&] { first_batch(loader); }, Refuses<Error>("the features are gone"));
  }
}

}  // namespace
}  // namespace hindsight::test
