// Each layer against PyTorch Geometric's, through the values that make_pyg_values.py saved.

#include <fstream>

#include <nlohmann/json.hpp>

#include <hindsight/examples/gine_conv.h>
#include <hindsight/examples/rgcn_conv.h>
#include <hindsight/tests/models/cases.h>

namespace hindsight::test {
namespace {

using LikePyG = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(LikePyG);

const nlohmann::json& pyg_values() {
  static const auto values =
      nlohmann::json::parse(std::ifstream(HINDSIGHT_SOURCE_DIR "/tests/models/pyg_values.json"));
  return values;
}

std::vector<float> saved_numbers(const nlohmann::json& saved) { return saved.at("values"); }

torch::Tensor saved_tensor(const nlohmann::json& saved) {
  return torch::tensor(saved_numbers(saved)).view(saved.at("shape").get<std::vector<int64_t>>());
}

Dataset pyg_graph() {
  const std::vector<NodeId> sources = pyg_values().at("sources");
  const std::vector<NodeId> targets = pyg_values().at("targets");
  const std::vector<float> weights = saved_numbers(pyg_values().at("weights"));
  const std::vector<float> attributes = saved_numbers(pyg_values().at("attributes"));
  return problem_on(build_graph(10, EdgeChunk{sources, targets, weights, attributes}), 0);
}

using LayerCall = std::function<torch::Tensor(const Embeddings&, const Subgraph&)>;

// Over the batches of a cut, outputs are put together and gradients add up.
void expect_like_pyg_in(const std::vector<int32_t>& part_of, const nlohmann::json& expected,
                        torch::nn::Module& layer, const EdgeRules& edges, const LayerCall& call) {
  const Dataset data = pyg_graph();
  const SubgraphLoader loader =
      loader_of(data, make_partition(data.graph, part_of), {.batch_size = 1, .edges = edges});
  layer.to(loader.device());
  layer.zero_grad();
  const torch::Tensor x = saved_tensor(pyg_values().at("x")).requires_grad_();
  const torch::Tensor direction = saved_tensor(expected.at("direction"));
  torch::Tensor output = torch::full_like(direction, NAN);
  for (const Batch& batch : loader.epoch(0)) {
    const int64_t own = batch.graph.num_own();
    const torch::Tensor rows = x.index_select(0, batch.graph.node_ids().cpu()).to(loader.device());
    const torch::Tensor result =
        call({rows.slice(0, 0, own), rows.slice(0, own)}, batch.graph).cpu();
    result.backward(direction.index_select(0, own_ids(batch.graph)));
    output.index_copy_(0, own_ids(batch.graph), result.detach());
  }
  constexpr double kTolerance = 1e-5;
  EXPECT_TRUE(close(output, saved_tensor(expected.at("output")), kTolerance));
  EXPECT_TRUE(close(x.grad(), saved_tensor(expected.at("x_gradient")), kTolerance));
  for (const auto& item : layer.named_parameters()) {
    EXPECT_TRUE(close(item.value().grad(), saved_tensor(expected.at("gradients").at(item.key())),
                      kTolerance))
        << "the gradient of " << item.key();
  }
}

void expect_like_pyg(const std::string& name, torch::nn::Module& layer, const EdgeRules& edges,
                     const LayerCall& call) {
  SCOPED_TRACE(name);
  const nlohmann::json& expected = pyg_values().at(name);
  ASSERT_EQ(layer.parameters().size(), expected.at("parameters").size());
  for (const auto& item : layer.named_parameters()) {
    const torch::Tensor saved = saved_tensor(expected.at("parameters").at(item.key()));
    ASSERT_EQ(item.value().sizes(), saved.sizes()) << item.key();
    item.value().detach().copy_(saved);
  }
  expect_like_pyg_in(std::vector<int32_t>(10, 0), expected, layer, edges, call);
  expect_like_pyg_in({0, 1, 2, 0, 1, 2, 0, 1, 2, 1}, expected, layer, edges, call);
}

template <typename Conv>
void expect_conv_like_pyg(const std::string& name, Conv conv, const EdgeRules& edges = {}) {
  expect_like_pyg(name, *conv, edges,
                  [&](const auto& x, const auto& graph) { return conv(x, graph); });
}

TEST_P(LikePyG, SageGcnGinAndPna) {
  expect_conv_like_pyg("sage", SageConv(4, 3));
  expect_conv_like_pyg("gcn", GcnConv(4, 3), GcnConvImpl::kEdges);
  expect_conv_like_pyg("gin", GinSum());
  expect_conv_like_pyg("pna", PnaConv(4, 3));
}

TEST_P(LikePyG, Gat) {
  for (const bool concat : {true, false}) {
    GatConv conv(4, 3, GatConvOptions{.heads = 2, .concat = concat});
    LayerState state;
    expect_like_pyg(concat ? "gat" : "gat averaged", *conv, GatConvImpl::kEdges,
                    [&](const auto& x, const auto& graph) { return conv(x, graph, state); });
  }
}

TEST_P(LikePyG, AppnpAndGcn2) {
  AppnpConv step(0.2);
  expect_like_pyg("appnp", *step, GcnConvImpl::kEdges,
                  [&](const auto& x, const auto& graph) { return step(x, x.own(), graph); });
  Gcn2Conv conv(4, /*alpha=*/0.2, /*beta=*/0.4);
  expect_like_pyg("gcn2", *conv, GcnConvImpl::kEdges,
                  [&](const auto& x, const auto& graph) { return conv(x, x.own().tanh(), graph); });
}

TEST_P(LikePyG, TheExamplesLayersOnEdgeAttributes) {
  expect_conv_like_pyg("gine", GineConv(4, 2, 3), {.attributes = true});
  expect_conv_like_pyg("rgcn", RgcnConv(4, 3, 3), {.attributes = true});
}

TEST_P(LikePyG, UsersOwnMessages) {
  const std::map<std::string, Reduce> reductions{
      {"sum", Reduce::kSum}, {"mean", Reduce::kMean}, {"max", Reduce::kMax}, {"min", Reduce::kMin}};
  torch::nn::Module no_weights;
  for (const auto& reduction : reductions) {
    expect_like_pyg(
        "messages " + reduction.first, no_weights, {}, [&](const auto& x, const auto& graph) {
          const torch::Tensor sources = gather_sources(x, graph);
          const torch::Tensor targets = gather_targets(x.own(), graph);
          return scatter(edge_softmax(sources * targets, graph) * (sources - (2 * targets)), graph,
                         reduction.second);
        });
  }
}

}  // namespace
}  // namespace hindsight::test
