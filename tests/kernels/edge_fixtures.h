#pragma once

// Subgraphs for the operators on edges, and their plain forms.

#include <ATen/core/grad_mode.h>

#include <hindsight/kernels/aggregate.h>
#include <hindsight/tests/kernels/fixtures.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {

/// With and without a halo; with repeats where directed; with a hub or else an isolated node. Then
/// one without edges, one without nodes, and one that takes several tasks.
inline std::vector<Subgraph> varied_subgraphs() {
  std::vector<Subgraph> graphs;
  for (uint64_t kind = 0; kind < 8; ++kind) {
    const Graph whole = random_graph(
        kind,
        {.edges = 400, .directed = (kind & 1U) != 0, .weighted = true, .hub = (kind & 2U) != 0});
    graphs.push_back(FirstNodes(whole, kind < 4 ? 25 : 60).subgraph);
  }
  const Graph edgeless({0, 0, 0, 0, 0}, {});
  graphs.push_back(FirstNodes(edgeless, 3).subgraph);
  graphs.push_back(FirstNodes(edgeless, 0).subgraph);
  const Graph large = random_graph(9, {.nodes = 400, .edges = 4000, .directed = true, .hub = true});
  graphs.push_back(FirstNodes(large, 300).subgraph);
  graphs.push_back(FirstNodes(graph_with_long_rows(), 700).subgraph);
  return graphs;
}

inline at::Tensor plain_scatter(const at::Tensor& messages, const Subgraph& graph, Reduce reduce) {
  constexpr std::array kNames{"sum", "mean", "amax", "amin"};
  return messages.new_zeros({graph.num_own(), messages.size(1)})
      .scatter_reduce(0, graph.targets().unsqueeze(1).expand_as(messages), messages,
                      kNames.at(static_cast<size_t>(reduce)), /*include_self=*/false);
}

inline Tensors node_rows(const Subgraph& graph, int64_t width) {
  return {at::randn({graph.num_own(), width}), at::randn({graph.num_halo(), width})};
}

/// Expects the same bits of `operation`, and of its gradients, on one thread and on three; and the
/// same output however the rows of `inputs[0]` and `inputs[1]`, own and halo, are stored.
inline void expect_same_bits(
    const std::function<at::Tensor(const Embeddings&, const Tensors&)>& operation, Tensors inputs) {
  for (at::Tensor& input : inputs) input = input.detach().requires_grad_();
  const auto run = [&](int threads) {
    set_thread_count(threads);
    const at::Tensor output = operation({inputs[0], inputs[1]}, inputs);
    Tensors results = torch::autograd::grad({output}, inputs, {output.detach()});
    results.push_back(output);
    return results;
  };
  at_every_simd_level([&] {
    const Tensors expected = run(1);
    const Tensors threaded = run(3);
    for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(threaded[i].equal(expected[i])) << i;
    const at::NoGradGuard no_gradients;
    for (const Embeddings& x :
         {Embeddings(inputs[0], as_table_rows(inputs[1])),
          Embeddings(as_table_rows(inputs[0]), as_table_rows(inputs[1], 1)),
          Embeddings(as_sparse_rows(inputs[0].detach()), as_sparse_rows(inputs[1].detach()))}) {
      EXPECT_TRUE(operation(x, inputs).equal(expected.back()));
    }
  });
}

}  // namespace hindsight::test
