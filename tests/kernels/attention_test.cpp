#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/tests/kernels/edge_fixtures.h>

namespace hindsight::test {
namespace {

using Attend = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Attend);
using CpuAttend = KernelTest;

// The own rows, the halo's, and the two vectors.
Tensors attention_inputs(const Subgraph& graph, int64_t heads, int64_t head_width) {
  Tensors inputs = node_rows(graph, heads * head_width);
  inputs.push_back(random_weight(heads, head_width));
  inputs.push_back(random_weight(heads, head_width));
  return inputs;
}

// Through a dense matrix of own nodes by edges.
at::Tensor plain_attention(const Tensors& in, const Subgraph& graph,
                           const AttentionOptions& options) {
  const at::Tensor x = at::cat({in[0], in[1]}).unflatten(1, in[2].sizes());
  const at::Tensor into =
      at::arange(graph.num_own()).unsqueeze(1).eq(graph.targets()).to(x.dtype());
  const at::Tensor messages = x.index_select(0, graph.sources());
  const at::Tensor scores =
      (messages * in[2]).sum(2) + (x.index_select(0, graph.targets()) * in[3]).sum(2);
  const at::Tensor powers = at::leaky_relu(scores, options.negative_slope).exp();
  const at::Tensor kept = dropout(at::ones(powers.sizes()), options.dropout, options.key).tensor();
  const at::Tensor weights = kept * powers / into.t().mm(into.mm(powers));
  return into.mm((messages * weights.unsqueeze(2)).flatten(1));
}

void expect_attention(const Subgraph& graph, const Tensors& inputs, const AttentionOptions& options,
                      double tolerance = 2e-5) {
  expect_matches(
      [&](const Tensors& in) { return attend({in[0], in[1]}, in[2], in[3], graph, options); },
      [&](const Tensors& in, PlainRelu&) { return plain_attention(in, graph, options); }, inputs,
      tolerance);
}

TEST_P(Attend, MatchesADenseReference) {
  constexpr std::array<std::array<int64_t, 2>, 7> kShapes{
      {{1, 1}, {8, 8}, {1, 47}, {3, 7}, {4, 64}, {1, 255}, {2, 130}}};
  size_t number = 0;
  for (const Subgraph& graph : varied_subgraphs()) {
    for (const double dropout : {0.0, 0.6}) {
      SCOPED_TRACE(fmt::format("case {}", number));
      const auto [heads, width] = kShapes.at(graph.num_own() > 100 ? 3 : number % kShapes.size());
      expect_attention(graph, attention_inputs(graph, heads, width),
                       {number % 3 == 0 ? 0.05 : 0.2, dropout, RandomKey(number)});
      ++number;
    }
  }
}

TEST_P(Attend, LetsItsHeadsShareARowAsIfEachHadACopy) {
  for (const Subgraph& graph : varied_subgraphs()) {
    const int64_t width = graph.num_own() > 100 ? 7 : 70;
    Tensors inputs = node_rows(graph, width);
    inputs.insert(inputs.end(), {random_weight(3, width), random_weight(3, width)});
    const AttentionOptions options{.dropout = 0.3, .heads_share_rows = true};
    expect_matches(
        [&](const Tensors& in) { return attend({in[0], in[1]}, in[2], in[3], graph, options); },
        [&](const Tensors& in, PlainRelu&) {
          return plain_attention({in[0].repeat({1, 3}), in[1].repeat({1, 3}), in[2], in[3]}, graph,
                                 options);
        },
        inputs, 2e-5);
  }
}

TEST_P(Attend, BearsScoresThatWouldOverflowAndTheLossOfEveryEdge) {
  const Subgraph graph = varied_subgraphs().at(3);
  Tensors inputs = attention_inputs(graph, 2, 9);
  expect_attention(graph, inputs, {.dropout = 1});
  inputs[2] *= 60;
  expect_attention(graph, inputs, {}, 2e-4);
}

TEST_F(CpuAttend, GivesTheSameBitsForEveryStorageAndThreadCount) {
  const Subgraph graph = varied_subgraphs().back();
  expect_same_bits(
      [&](const Embeddings& x, const Tensors& in) {
        return attend(x, in[2], in[3], graph, {.dropout = 0.5});
      },
      attention_inputs(graph, 5, 60));
}

TEST_F(CpuAttend, KeepsRowsWhoseTableChangesBeforeTheBackwardPass) {
  const Subgraph graph = varied_subgraphs().front();
  const Tensors in = attention_inputs(graph, 2, 9);
  in[2].requires_grad_();
  const auto gradient = [&](const at::Tensor& output) {
    return torch::autograd::grad({output.sum()}, {in[2]})[0];
  };
  const Rows halo = as_table_rows(in[1]);
  const at::Tensor table = halo.form().whole();
  const at::Tensor output = attend({in[0], halo}, in[2], in[3], graph);
  table.zero_();
  EXPECT_TRUE(gradient(output).equal(gradient(attend({in[0], in[1]}, in[2], in[3], graph))));
}

TEST_F(CpuAttend, RefusesWhatDoesNotFit) {
  const Subgraph graph = FirstNodes(Graph({0, 2, 3}, {0, 1, 0}), 2).subgraph;
  const Embeddings x(at::ones({2, 6}));
  const at::Tensor att = at::ones({2, 3});
  EXPECT_THAT([&] { attend(x, att, att.t(), graph); }, Refuses("att_target", "[2, 3]", "[3, 2]"));
  EXPECT_THAT([&] { attend(Embeddings(att), att, att, graph); }, Refuses("3 wide", "2 heads of 3"));
  EXPECT_THAT([&] { attend(Embeddings(at::ones({3, 6})), att, att, graph); }, Refuses("2 own"));
  EXPECT_THAT([&] { attend(x, att, att, graph, {.dropout = 2}); }, Refuses("dropout", "got 2"));
  EXPECT_THAT([&] { attend(x, att, att, graph, {.negative_slope = NAN}); }, Refuses("slope"));
}

}  // namespace
}  // namespace hindsight::test
