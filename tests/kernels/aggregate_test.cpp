#include <Eigen/Core>

#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/cpu/aggregate.h>
#include <hindsight/kernels/subgraph_blocks.h>
#include <hindsight/tests/kernels/fixtures.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using Dense = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Aggregate = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Aggregate);
using CpuAggregate = KernelTest;

Dense to_eigen(const at::Tensor& matrix) {
  const at::Tensor values = matrix.to(at::kDouble).contiguous();
  return Eigen::Map<const Dense>(values.const_data_ptr<double>(), values.size(0), values.size(1));
}

at::Tensor to_tensor(const Dense& matrix) {
  const at::Tensor result = at::empty({matrix.rows(), matrix.cols()}, at::kDouble);
  std::copy_n(matrix.data(), matrix.size(), result.data_ptr<double>());
  return result;
}

// The own nodes' rows of the graph's matrix, read from the graph and not from the Subgraph.
Dense dense_adjacency(const Graph& graph, const BatchNodes& batch,
                      const AggregateOptions& options) {
  const int64_t own = std::ssize(batch.own);
  Dense matrix = Dense::Zero(own, own + std::ssize(batch.halo));
  for (const NodeId node : batch.own) {
    const EdgeId divisor = options.reduce == Reduce::kMean ? graph.degree(node) : 1;
    for (EdgeId e = graph.offsets()[node]; e < graph.offsets()[node + 1]; ++e) {
      const NodeId source = graph.sources()[e];
      const int64_t column =
          source < own ? source
                       : own + (std::ranges::find(batch.halo, source) - batch.halo.begin());
      const double weight = options.weighted && graph.weighted() ? graph.weights()[e] : 1;
      matrix(node, column) += weight / static_cast<double>(divisor);
    }
  }
  return matrix;
}

// The inputs are the own rows, the halo's rows and perhaps a self weight.
Expected expected_aggregate(Dense adjacency, const Tensors& inputs) {
  const int64_t own = adjacency.rows();
  // It leans towards the own rows, so that the self weight's gradient is no sum that cancels.
  const at::Tensor upstream = at::randn(inputs[0].sizes()) + inputs[0];
  const Dense grad = to_eigen(upstream);
  if (inputs.size() == 3) adjacency.diagonal().array() += inputs[2].item<double>();
  const Dense reversed = adjacency.transpose();
  const at::Tensor grad_x = to_tensor(reversed * grad);
  const double grad_self = grad.cwiseProduct(to_eigen(inputs[0])).sum();
  return {to_tensor(adjacency * to_eigen(at::cat({inputs[0], inputs[1]}))),
          upstream,
          {grad_x.slice(0, 0, own), grad_x.slice(0, own), at::full({1}, grad_self, at::kDouble)}};
}

// The three low bits of `variant` turn on the mean, the edge weights and the self weight.
void expect_aggregate(const Graph& graph, NodeId own, int64_t width, uint64_t variant) {
  SCOPED_TRACE(fmt::format("{} own nodes, width {}, variant {:03b}", own, width, variant % 8));
  const FirstNodes batch(graph, own);
  const AggregateOptions options{.reduce = (variant & 1U) != 0 ? Reduce::kMean : Reduce::kSum,
                                 .weighted = (variant & 2U) != 0};
  Tensors inputs{at::randn({own, width}), at::randn({batch.subgraph.num_halo(), width})};
  if ((variant & 4U) != 0) inputs.push_back(at::randn({1}));
  const Expected expected =
      expected_aggregate(dense_adjacency(graph, batch.nodes, options), inputs);
  for (const GpuAggregation aggregation : kGpuAggregations) {
    const Subgraph there = placed(batch.subgraph, test_device(), aggregation);
    const auto operation = [&](const Tensors& given) {
      return aggregate(
          {given[0], given[1]}, there,
          {options.reduce, options.weighted, given.size() == 3 ? given[2] : at::Tensor()});
    };
    expect_every_run(operation, inputs, expected);
    if (!test_device().is_cuda()) break;  // Only a GPU has a choice.
  }
}

TEST_P(Aggregate, MatchesADenseProductUnderEveryOption) {
  for (uint64_t kind = 0; kind < 8; ++kind) {
    SCOPED_TRACE(fmt::format("graph {}", kind));
    const Graph graph = random_graph(
        kind,
        {.directed = (kind & 1U) != 0, .weighted = (kind & 2U) != 0, .hub = (kind & 4U) != 0});
    for (uint64_t variant = 0; variant < 8; ++variant) {
      expect_aggregate(graph, graph.num_nodes(), kWidths.at(variant), variant);
      expect_aggregate(graph, 25, kWidths.at(1 + ((kind + variant) % 8)), variant);
    }
  }
  for (const uint64_t variant : {0b000, 0b111}) {
    for (const int64_t width : {7, 16})
      expect_aggregate(graph_with_long_rows(), 700, width, variant);
  }
  // Without a single edge.
  for (const NodeId own : {1, 4}) expect_aggregate(Graph({0, 0, 0, 0, 0}, {}), own, 7, 0b111);
}

TEST_P(Aggregate, MatchesADenseProductAtEverySize) {
  uint64_t variant = 0;
  for (const int64_t rows : kRowCounts) {
    // The last graph has edges enough for several tasks.
    const auto own = static_cast<NodeId>(rows);
    const Graph graph = random_graph(rows, {.nodes = own + 40,
                                            .edges = rows * (rows > 500 ? 30 : 2),
                                            .directed = rows % 2 == 1,
                                            .weighted = true,
                                            .hub = rows >= 120});
    for (const int64_t width : kWidths) expect_aggregate(graph, own, width, variant++);
  }
  // Every number of vectors that a register strip can hold, whole or not.
  const Graph small = random_graph(0, {.nodes = 12, .edges = 30, .weighted = true});
  for (int64_t width = 5; width <= 260; width += 5) expect_aggregate(small, 7, width, variant++);
  expect_aggregate(small, 7, 0, 0b111);
}

TEST_P(Aggregate, PicksTheLargestOrSmallestNeighbour) {
  // The directed graphs repeat some edges, and each has a node without neighbours or a hub.
  for (uint64_t kind = 0; kind < 8; ++kind) {
    SCOPED_TRACE(fmt::format("graph {}", kind));
    const Graph whole =
        random_graph(kind, {.edges = 600, .directed = (kind & 1U) != 0, .hub = (kind & 2U) != 0});
    const Subgraph graph = FirstNodes(whole, kind < 4 ? 25 : 60).subgraph;
    const bool largest = kind % 3 == 0;
    const int64_t width = kWidths.at(kind % 4);
    const auto plain = [&](const Tensors& in, PlainRelu&) {
      const at::Tensor messages = at::cat(in).index_select(0, graph.sources());
      return at::zeros_like(in[0]).scatter_reduce(
          0, graph.targets().unsqueeze(1).expand_as(messages), messages, largest ? "amax" : "amin",
          /*include_self=*/false);
    };
    const AggregateOptions options{.reduce = largest ? Reduce::kMax : Reduce::kMin};
    expect_matches([&](const Tensors& in) { return aggregate({in[0], in[1]}, graph, options); },
                   plain,
                   {at::randn({graph.num_own(), width}), at::randn({graph.num_halo(), width})});
  }

  // A symmetric graph whose repeats are not side by side, and two neighbours that tie.
  const Subgraph graph = FirstNodes(Graph({0, 3, 6}, {1, 0, 1, 0, 1, 0}), 2).subgraph;
  const auto largest = [&](const Tensors& in) {
    return aggregate(Embeddings(in[0]), graph, {.reduce = Reduce::kMax});
  };
  const at::Tensor ones = at::ones({2, 1});
  expect_every_run(largest, {ones}, {ones, ones, {ones}});
  EXPECT_TRUE(
      largest({on_device(at::tensor({1.0F, NAN}).view({2, 1}))}).isnan().all().item<bool>());
}

TEST_F(CpuAggregate, GivesTheSameBitsForEveryStorageAndThreadCount) {
  // Large enough for several tasks: the smallest aggregations stay on one thread.
  const Graph graph = random_graph(3, {.nodes = 600, .edges = 9000, .weighted = true, .hub = true});
  const Subgraph subgraph = FirstNodes(graph, 400).subgraph;
  const at::Tensor own = mostly_zeros(400, 100);
  const at::Tensor halo = mostly_zeros(subgraph.num_halo(), 100);
  const at::Tensor self_weight = at::full({}, 0.5).requires_grad_();
  const auto check = [&](const AggregateOptions& options) {
    set_thread_count(1);
    const at::Tensor expected = aggregate({own, halo}, subgraph, options);
    set_thread_count(3);
    for (const Embeddings& x : {Embeddings(own, halo), Embeddings(own, as_table_rows(halo)),
                                Embeddings(as_table_rows(own), as_table_rows(halo, 1)),
                                Embeddings(as_sparse_rows(own), as_sparse_rows(halo))}) {
      const at::Tensor output = aggregate(x, subgraph, options);
      EXPECT_TRUE(output.equal(expected));
      if (!output.requires_grad()) continue;
      EXPECT_TRUE(
          is_close(torch::autograd::grad({output.sum()}, {self_weight})[0], own.sum(at::kDouble)));
    }
  };
  at_every_simd_level([&] {
    check({});
    check({.weighted = true, .self_weight = self_weight.detach()});
    check({.reduce = Reduce::kMean, .weighted = true, .self_weight = self_weight});
  });
}

TEST_F(CpuAggregate, MatchesADenseProductWhereDenseClustersArePacked) {
  // Groups of 40 nodes, joined within and now and then to a node far outside any window.
  constexpr NodeId kNodes = 1000;
  Random random{RandomKey(0)};
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  std::vector<float> weights;
  for (int edge = 0; edge < 40 * kNodes; ++edge) {
    const int64_t target = random.below(kNodes);
    targets.push_back(static_cast<NodeId>(target));
    sources.push_back(static_cast<NodeId>(edge % 50 == 0 ? random.below(kNodes)
                                                         : (target / 40 * 40) + random.below(40)));
    weights.push_back(static_cast<float>(random.uniform()));
  }
  const Graph graph = build_graph(kNodes, EdgeChunk{sources, targets, weights});
  const Subgraph subgraph = FirstNodes(graph, 900).subgraph;
  const cpu::RowWindow window =
      cpu::reused_rows(cpu::edges_of(subgraph.blocks().adjacency().inner, false, {}), 0, 300);
  ASSERT_THAT(window.rows, ::testing::AllOf(::testing::Ge(300), ::testing::Lt(900)));

  expect_aggregate(graph, 900, 300, 0b000);
  expect_aggregate(graph, 900, 257, 0b111);
  expect_aggregate(graph, 900, 7, 0b101);
  const at::Tensor own = at::randn({900, 300});
  const at::Tensor halo = at::randn({subgraph.num_halo(), 300});
  EXPECT_TRUE(
      aggregate({as_table_rows(own), halo}, subgraph).equal(aggregate({own, halo}, subgraph)));
}

TEST_F(CpuAggregate, MapsFirstOnlyWhereThatSavesWork) {
  const Subgraph dense = FirstNodes(random_graph(0, {.edges = 2000}), 50).subgraph;
  const Embeddings x(at::ones({50, 64}), at::ones({dense.num_halo(), 64}));
  EXPECT_TRUE(cheaper_to_map_first(x, dense, 8));
  EXPECT_FALSE(cheaper_to_map_first(x, dense, 64));
  EXPECT_TRUE(cheaper_to_map_first({as_sparse_rows(x.own()), x.halo()}, dense, 128));

  // Each halo row of a star's centre is read once, so mapping them all saves nothing.
  const Subgraph star = FirstNodes(random_graph(0, {.edges = 0, .hub = true}), 1).subgraph;
  EXPECT_FALSE(cheaper_to_map_first({at::ones({1, 64}), at::ones({59, 64})}, star, 32));
}

}  // namespace
}  // namespace hindsight::test
