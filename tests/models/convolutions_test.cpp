#include <set>

#include <torch/csrc/autograd/autograd.h>

#include <hindsight/io/generators.h>
#include <hindsight/tests/models/cases.h>

namespace hindsight::test {
namespace {

// Compares a convolution with its reference, with an ending and gradients for all its inputs.
// Returns whether it mapped before it aggregated.
template <typename Conv>
bool check_convolution(const Dataset& data, const Subgraph& graph, const Reference::Layer& layer,
                       int64_t in, int64_t out) {
  Scripted holder;
  Conv conv(in, out);
  holder.register_module("layers", std::make_shared<torch::nn::Module>())
      ->register_module("0", conv);
  shake_weights(holder);
  Reference reference(holder, data, layer);

  const torch::Tensor all = torch::randn({data.num_nodes(), in}).requires_grad_();
  const torch::Tensor rows = all.index_select(0, graph.node_ids());
  const Embeddings x(rows.slice(0, 0, graph.num_own()), rows.slice(0, graph.num_own()));
  const torch::Tensor residual = torch::randn({graph.num_own(), out}).requires_grad_();
  const torch::Tensor output = conv(x, graph, Ending::relu(residual));

  const torch::Tensor exact = all.detach().to(torch::kDouble).requires_grad_();
  const torch::Tensor expected =
      layer(reference, 0, exact, own_ids(graph)).relu() + residual.detach();
  EXPECT_TRUE(close(output, expected));

  const torch::Tensor direction = torch::randn_like(output);
  output.backward(direction);
  expected.backward(direction.to(torch::kDouble));
  expect_same_gradients(holder, reference);
  EXPECT_TRUE(close(all.grad(), exact.grad()));
  EXPECT_TRUE(close(residual.grad(), direction));
  return cheaper_to_map_first(x, graph, out);
}

template <typename Conv>
void check_both_orders(const EdgeRules& edges, const Reference::Layer& layer) {
  for (const GraphCase& graph : graph_cases()) {
    SCOPED_TRACE(graph.name);
    std::set<bool> mapped_first;
    for (const Batch& batch : loader_of(graph.data, graph.partition, {.edges = edges}).epoch(0)) {
      mapped_first.insert(check_convolution<Conv>(graph.data, batch.graph, layer, 47, 2));
      mapped_first.insert(check_convolution<Conv>(graph.data, batch.graph, layer, 5, 33));
    }
    EXPECT_EQ(mapped_first.size(), 2);
  }
}

TEST(Convolutions, MatchTheReferenceWhetherTheyMapOrAggregateFirst) {
  torch::manual_seed(0);
  check_both_orders<SageConv>({}, sage_layer);
  check_both_orders<GcnConv>(GcnConvImpl::kEdges, gcn_layer);
}

TEST(Convolutions, GatMapsOnlyItsOwnNodesWhereTheHaloIsLarge) {
  const Dataset data = problem_on(random_graph(2, {.nodes = 400, .edges = 3000}), 2);
  const SubgraphLoader loader =
      loader_of(data, random_parts(data.graph, 40), {.edges = GatConvImpl::kEdges});
  BatchRange batches = loader.epoch(0);
  Batch& batch = *batches.begin();
  const Subgraph& graph = batch.graph;
  const Embeddings x(torch::randn({graph.num_own(), 40}).requires_grad_(),
                     torch::randn({graph.num_halo(), 40}).requires_grad_());
  ASSERT_TRUE(cheaper_to_attend_first(x, graph, 3, 20));

  GatConv conv(40, 20, GatConvOptions{.heads = 3});
  const torch::Tensor found = conv(x, graph, batch.state);
  const torch::Tensor expected =
      attend(map_linear(x, conv->weight), conv->att_source, conv->att_target, graph) + conv->bias;
  EXPECT_TRUE(close(found, expected));

  std::vector inputs = conv->parameters();
  inputs.insert(inputs.end(), {x.own(), x.halo()});
  const torch::Tensor direction = torch::randn_like(found);
  const auto gradients = torch::autograd::grad({found}, inputs, {direction});
  const auto plain = torch::autograd::grad({expected}, inputs, {direction});
  for (size_t i = 0; i < inputs.size(); ++i) EXPECT_TRUE(close(gradients[i], plain[i])) << i;
}

TEST(ReadyModels, ThatAreDeepLearnWithDefaultBatches) {
  const Dataset data = generate_sbm({.nodes = 8000, .features = 16, .classes = 8, .signal = 0.5});
  for (const std::string name : {"gcn2", "appnp"}) {
    const auto model = ready_model_with(name, {{"layers", "8"}, {"hidden", "32"}}, {16, 8});
    const TrainResult result = Trainer(model, data, {.cache_partition = false, .epochs = 12}).fit();
    EXPECT_LT(result.epochs.back().loss, 0.8 * result.epochs.front().loss) << name;
  }
}

TEST(ReadyModels, StartAsInPyTorchGeometric) {
  const auto expect_uniform = [](const torch::Tensor& values, double bound) {
    EXPECT_LE(values.abs().max().item<double>(), bound * (1 + 1e-6));
    EXPECT_GT(values.max().item<double>(), 0.9 * bound);
    EXPECT_LT(values.min().item<double>(), -0.9 * bound);
  };
  torch::manual_seed(0);
  const auto gcn = ready_model_with("gcn", {{"hidden", "200"}}, {400, 3})->named_parameters();
  expect_uniform(gcn["layers.0.weight"], 0.1);  // Glorot: the root of 6 / (400 + 200).
  EXPECT_FALSE(gcn["layers.0.bias"].any().item<bool>());

  const auto sage = ready_model_with("sage", {{"hidden", "200"}}, {400, 3})->named_parameters();
  for (const std::string name : {"neighbors.weight", "neighbors.bias", "root.weight"}) {
    expect_uniform(sage["layers.0." + name], 0.05);  // One over the root of 400.
  }
  EXPECT_FALSE(sage.contains("layers.0.root.bias"));

  const auto gat =
      ready_model_with("gat", {{"hidden", "200"}, {"heads", "50"}}, {400, 3})->named_parameters();
  expect_uniform(gat["layers.0.weight"], 0.1);
  expect_uniform(gat["layers.0.att_source"], 1.0 / 3);  // The root of 6 / (50 + 4).
  EXPECT_FALSE(gat["layers.0.bias"].any().item<bool>());

  const auto gcn2 = ready_model_with("gcn2", {{"hidden", "300"}})->named_parameters();
  expect_uniform(gcn2["layers.1.weight"], 0.1);

  const auto gin = ready_models().make({"gin"}, {7, 6});
  EXPECT_THAT(gin->history_widths(), ::testing::ElementsAre(128, 128, 128));
  EXPECT_EQ(gin->named_parameters()["layers.3.sum.eps"].item<float>(), 0);
  EXPECT_FALSE(gin->uses_batch_statistics());
  EXPECT_TRUE(
      ready_models().make({"gin", {{"batch-statistics", "true"}}}, {7, 6})->buffers().empty());
}

}  // namespace
}  // namespace hindsight::test
