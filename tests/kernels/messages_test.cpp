#include <hindsight/kernels/messages.h>
#include <hindsight/tests/kernels/edge_fixtures.h>

namespace hindsight::test {
namespace {

using Messages = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Messages);
using CpuMessages = KernelTest;

constexpr std::array kReductions{Reduce::kSum, Reduce::kMean, Reduce::kMax, Reduce::kMin};

// Calls `body(graph, width)` for each varied subgraph, with the widths in turn.
void on_varied_subgraphs(const std::function<void(const Subgraph&, int64_t)>& body) {
  size_t number = 0;
  for (const Subgraph& graph : varied_subgraphs()) {
    SCOPED_TRACE(fmt::format("graph {}", number));
    body(graph, graph.num_own() > 100 ? 127 : kWidths.at(number % kWidths.size()));
    ++number;
  }
}

TEST_P(Messages, AreGatheredFromEitherEnd) {
  on_varied_subgraphs([](const Subgraph& graph, int64_t width) {
    const Tensors rows = node_rows(graph, width);
    expect_matches(
        [&](const Tensors& in) { return gather_sources({in[0], in[1]}, graph); },
        [&](const Tensors& in, PlainRelu&) { return at::cat(in).index_select(0, graph.sources()); },
        rows);
    expect_matches(
        [&](const Tensors& in) { return gather_targets(in[0], graph); },
        [&](const Tensors& in, PlainRelu&) { return in[0].index_select(0, graph.targets()); },
        {rows[0]});
  });
}

TEST_P(Messages, AreScatteredUnderEveryReduction) {
  on_varied_subgraphs([](const Subgraph& graph, int64_t width) {
    for (const Reduce reduce : kReductions) {
      expect_matches(
          [&](const Tensors& in) { return hindsight::scatter(in[0], graph, reduce); },
          [&](const Tensors& in, PlainRelu&) { return plain_scatter(in[0], graph, reduce); },
          {at::randn({graph.num_edges(), width})});
    }
  });
}

TEST_P(Messages, NeedNotBeMadeForAnExtremeOfNeighbours) {
  on_varied_subgraphs([](const Subgraph& graph, int64_t width) {
    Tensors inputs = node_rows(graph, width);
    inputs.push_back(at::full({1}, 0.5));
    for (const Reduce reduce : {Reduce::kMax, Reduce::kMin}) {
      const auto fast = [&](const Tensors& in) {
        return aggregate({in[0], in[1]}, graph, {.reduce = reduce, .self_weight = in[2]});
      };
      const auto plain = [&](const Tensors& in, PlainRelu&) {
        const at::Tensor messages = at::cat({in[0], in[1]}).index_select(0, graph.sources());
        return plain_scatter(messages, graph, reduce) + (in[2] * in[0]);
      };
      expect_matches(fast, plain, inputs, 1e-4);
    }
  });
}

TEST_P(Messages, NeedNotBeMadeForAStepOfPageRank) {
  on_varied_subgraphs([](const Subgraph& graph, int64_t width) {
    Tensors inputs = node_rows(graph, width);
    inputs.push_back(at::randn({graph.num_own(), width}));
    for (const double alpha : {0.0, 0.1, 1.0}) {
      const auto plain = [&](const Tensors& in, PlainRelu&) {
        const at::Tensor messages = at::cat({in[0], in[1]}).index_select(0, graph.sources()) *
                                    graph.edge_weights().unsqueeze(1);
        return ((1 - alpha) * plain_scatter(messages, graph, Reduce::kSum)) + (alpha * in[2]);
      };
      expect_matches(
          [&](const Tensors& in) { return propagate({in[0], in[1]}, in[2], graph, alpha); }, plain,
          inputs);
    }
  });
}

TEST_P(Messages, CreditTheFirstOfATieAndPassOnInfinityAndNan) {
  const Subgraph graph = FirstNodes(Graph({0, 3}, {0, 0, 0}), 1).subgraph;
  for (const Reduce reduce : {Reduce::kMax, Reduce::kMin}) {
    const float sign = reduce == Reduce::kMax ? 1 : -1;
    const auto pick = [&](const Tensors& in) { return hindsight::scatter(in[0], graph, reduce); };
    const auto column = [](at::ArrayRef<float> values) { return at::tensor(values).unsqueeze(1); };
    expect_every_run(pick, {sign * column({-3, -2, -2})},
                     {sign * column({-2}), column({1}), {column({0, 1, 0})}});
    at_every_simd_level([&] {
      EXPECT_TRUE(std::isnan(pick({on_device(sign * column({1, NAN, 2}))}).item<float>()));
      EXPECT_TRUE(std::isnan(pick({on_device(sign * column({NAN, 1, 2}))}).item<float>()));
      EXPECT_EQ(pick({on_device(at::full({3, 1}, -sign * INFINITY))}).item<float>(),
                -sign * INFINITY);
    });
  }
}

TEST_F(CpuMessages, GiveTheSameBitsForEveryStorageAndThreadCount) {
  const Subgraph graph = varied_subgraphs().back();
  const Tensors rows{mostly_zeros(graph.num_own(), 300), mostly_zeros(graph.num_halo(), 300)};
  for (const Reduce reduce : kReductions) {
    expect_same_bits(
        [&](const Embeddings& x, const Tensors& in) {
          return hindsight::scatter(gather_sources(x, graph) + gather_targets(in[0], graph), graph,
                                    reduce);
        },
        rows);
    expect_same_bits(
        [&](const Embeddings& x, const Tensors&) { return aggregate(x, graph, {reduce}); }, rows);
  }
  expect_same_bits(
      [&](const Embeddings& x, const Tensors& in) { return propagate(x, in[0], graph, 0.1); },
      rows);
}

TEST_F(CpuMessages, OfTheWrongShapeAreRefused) {
  const Subgraph graph = FirstNodes(Graph({0, 2, 3}, {0, 1, 0}), 2).subgraph;
  const at::Tensor two = at::ones({2, 4});
  const at::Tensor three = at::ones({3, 4});
  EXPECT_THAT([&] { gather_sources(Embeddings(three), graph); },
              Refuses("gather_sources", "2 own and 0 halo", "3 and 0"));
  EXPECT_THAT([&] { gather_targets(three, graph); }, Refuses("gather_targets", "[2, any]"));
  EXPECT_THAT([&] { hindsight::scatter(two, graph); }, Refuses("scatter", "per edge", "[3, any]"));
  EXPECT_THAT([&] { hindsight::scatter(three.to(at::kDouble), graph); }, Refuses("Double"));
  EXPECT_THAT([&] { propagate(Embeddings(two), three, graph, 0.1); }, Refuses("first", "[2, 4]"));
  EXPECT_THAT([&] { propagate(Embeddings(two), two, graph, 1.5); }, Refuses("alpha", "1.5"));
}

}  // namespace
}  // namespace hindsight::test
