// Rows that still lie in a larger matrix, or still await their dropout, must act as their copy.

#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/pulled_gradient.h>
#include <hindsight/kernels/subgraph_blocks.h>
#include <hindsight/tests/kernels/fixtures.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using StoredHalo = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(StoredHalo);

// The rows of `dense`, in a larger matrix on the test's device.
Rows in_a_table(const at::Tensor& dense) {
  if (!test_accelerator()) return as_table_rows(dense);
  const at::Tensor ids = at::arange(dense.size(0), at::kInt).flip(0) * 2;
  const at::Tensor table = at::full({2 * dense.size(0), dense.size(1)}, NAN);
  return rows_on_device(on_device(table.index_copy(0, ids.to(at::kLong), dense)), on_device(ids));
}

using HaloReader = std::function<at::Tensor(const Embeddings&, const Subgraph&)>;

std::vector<HaloReader> halo_readers() {
  const HaloReader mean = [](const Embeddings& x, const Subgraph& graph) {
    return aggregate(x, graph, {.reduce = Reduce::kMean});
  };
  const HaloReader largest = [](const Embeddings& x, const Subgraph& graph) {
    return aggregate(x, graph, {.reduce = Reduce::kMax});
  };
  return {
      mean, largest,
      [](const Embeddings& x, const Subgraph& graph) { return propagate(x, x.own(), graph, 0.1); },
      [=](const Embeddings& x, const Subgraph& graph) {
        const at::Tensor first = mean(x, graph);
        return first + largest(x, graph);
      }};
}

void expect_as_a_copy(const HaloReader& read, const Subgraph& graph, int64_t width, double chance) {
  const at::Tensor values = at::randn({graph.num_halo(), width});
  const at::Tensor own = on_device(at::randn({graph.num_own(), width}));
  // Some rows get no gradient, like those without a label.
  const at::Tensor upstream =
      on_device(at::randn(own.sizes()) * at::rand({graph.num_own(), 1}).lt(0.6));
  const auto run = [&](const Rows& halo) {
    const at::Tensor out = read({own, dropout(halo, chance, RandomKey(2))}, graph);
    out.backward(upstream);
    return out.detach().cpu();
  };
  const at::Tensor leaf = on_device(values).detach().requires_grad_();
  const at::Tensor expected = run(leaf);

  for (const Rows& rows : {in_a_table(values), Rows(on_device(values))}) {
    const auto gradient = std::make_shared<PulledGradient>(rows.size(), width, test_device());
    EXPECT_TRUE(run(rows.form().with_gradient(gradient)).equal(expected));
    const at::Tensor found = gradient->dense().cpu();
    EXPECT_TRUE(is_close(found, leaf.grad().cpu(), 1e-6));

    const at::Tensor held = at::randn({rows.size() + 9, width});
    const at::Tensor targets = at::randperm(held.size(0), at::kInt).slice(0, 9);
    const at::Tensor sums = on_device(held.clone());
    gradient->add_to(sums, on_device(targets));
    EXPECT_TRUE(sums.cpu().equal(held.index_add(0, targets, found)));
  }
}

TEST_P(StoredHalo, GivesTheResultsAndTheGradientOfACopy) {
  // Few edges read each halo row of the first, and many each of the last.
  const Graph sparse = random_graph(1, {.nodes = 600, .edges = 900, .weighted = true});
  for (const Subgraph& graph :
       {FirstNodes(sparse, 100).subgraph, FirstNodes(graph_with_long_rows(), 4).subgraph,
        FirstNodes(graph_with_long_rows(), 790).subgraph}) {
    for (const HaloReader& read : halo_readers()) {
      at_every_simd_level([&] {
        for (const auto& [width, chance] : {std::pair(7, 0.3), {64, 0.0}, {300, 0.3}})
          expect_as_a_copy(read, placed(graph, test_device()), width, chance);
      });
    }
  }
}

TEST_P(StoredHalo, IsSummedThroughItsDropoutWithoutACopy) {
  const Graph sparse = random_graph(1, {.nodes = 600, .edges = 900});
  const Subgraph graph = placed(FirstNodes(sparse, 100).subgraph, test_device());
  const Rows halo = dropout(in_a_table(at::randn({graph.num_halo(), 8})), 0.5, RandomKey(1));
  aggregate({on_device(at::randn({100, 8})), halo}, graph);
  EXPECT_TRUE(halo.form().stored().dropout);
}

TEST_P(StoredHalo, TakesASecondDropoutAfterTheFirst) {
  const at::Tensor values = at::randn({9, 16});
  const auto twice = [](const Rows& rows) {
    return dropout(dropout(rows, 0.2, RandomKey(1)), 0.5, RandomKey(2)).tensor().cpu();
  };
  EXPECT_TRUE(twice(in_a_table(values)).equal(twice(values)));
}

TEST_P(StoredHalo, LearnsEvenIfItsFirstReaderNeedsNoGradient) {
  const auto gradient = std::make_shared<PulledGradient>(3, 4, test_device());
  const Rows rows = in_a_table(at::ones({3, 4})).form().with_gradient(gradient);
  {
    const at::NoGradGuard looking;
    rows.tensor();
  }
  rows.tensor().sum().backward();
  EXPECT_TRUE(gradient->dense().cpu().equal(at::ones({3, 4})));
}

TEST_P(StoredHalo, IsRefusedOnceItsMatrixHasChanged) {
  const Rows rows = in_a_table(at::ones({4, 8}));
  const Rows dropped = dropout(rows, 0.5, RandomKey(1));
  rows.form().whole().zero_();
  for (const Rows& late : {rows, dropped})
    EXPECT_THAT([&] { late.tensor(); }, Refuses("a later push"));
}

}  // namespace
}  // namespace hindsight::test
