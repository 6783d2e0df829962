#include <hindsight/kernels/messages.h>
#include <hindsight/tests/kernels/fixtures.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using EdgeSoftmax = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(EdgeSoftmax);

TEST_P(EdgeSoftmax, MatchesASoftmaxPerTargetAndHead) {
  for (const int64_t heads : {1, 3, 8}) {
    const Graph whole = random_graph(heads, {.directed = heads == 3, .hub = heads == 8});
    const Subgraph graph = FirstNodes(whole, heads == 1 ? 60 : 25).subgraph;
    const at::Tensor targets = graph.targets();
    const auto plain = [&](const Tensors& in, PlainRelu&) {
      Tensors segments;
      for (int64_t row = 0; row < graph.num_own(); ++row) {
        segments.push_back(in[0].index_select(0, targets.eq(row).nonzero().flatten()).softmax(0));
      }
      return at::cat(segments);
    };
    // Scores this large overflow unless the largest is taken off first.
    expect_matches([&](const Tensors& in) { return edge_softmax(in[0], graph); }, plain,
                   {(3 * at::randn({graph.num_edges(), heads})) + 100});
  }
}

TEST_P(EdgeSoftmax, GivesMaskedEdgesNoWeightAndRefusesOtherShapes) {
  const Subgraph graph = FirstNodes(Graph({0, 2, 4}, {0, 1, 0, 1}), 2).subgraph;
  const at::Tensor scores =
      on_device(at::tensor({-INFINITY, 5.0F, -INFINITY, -INFINITY}).view({4, 1}));
  EXPECT_TRUE(
      is_close(edge_softmax(scores, graph).flatten(), at::tensor({0.0F, 1.0F, 0.0F, 0.0F})));
  EXPECT_THAT([&] { edge_softmax(scores.t(), graph); },
              Refuses("edge_softmax", "[4, any]", "[1, 4]"));
}

}  // namespace
}  // namespace hindsight::test
