#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include <hindsight/core/adjacency.h>
#include <hindsight/tests/core/random_clusters.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;

// The whole graph's matrix under `rules`, worked out with no notion of a batch.
struct DenseGraph {
  DenseGraph(const Graph& graph, const EdgeRules& rules)
      : weights(graph.num_nodes(), std::vector<double>(graph.num_nodes())) {
    std::vector<double> totals(graph.num_nodes());
    for (NodeId node = 0; node < graph.num_nodes(); ++node) {
      degrees.push_back(0);
      const auto add = [&](NodeId source, double weight) {
        weights[node][source] += weight;
        totals[node] += weight;
        ++degrees.back();
      };
      for (EdgeId e = graph.offsets()[node]; e < graph.offsets()[node + 1]; ++e) {
        add(graph.sources()[e], graph.weighted() ? graph.weights()[e] : 1);
      }
      if (rules.self_loops && weights[node][node] == 0) add(node, 1);
    }
    if (rules.normalize) divide_by_roots(totals);
  }

  void divide_by_roots(const std::vector<double>& totals) {
    for (size_t row = 0; row < totals.size(); ++row) {
      for (size_t column = 0; column < totals.size(); ++column) {
        const double divisor = std::sqrt(totals[row] * totals[column]);
        weights[row][column] = divisor > 0 ? weights[row][column] / divisor : 0;
      }
    }
  }

  std::vector<std::vector<double>> weights;
  std::vector<float> degrees;
};

// The largest difference between `block` and the dense matrix at these rows and columns.
double block_error(const Csr& block, const DenseGraph& dense, const std::vector<NodeId>& rows,
                   const std::vector<NodeId>& columns) {
  double error = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    std::vector<double> values(columns.size());
    for (EdgeId e = block.offsets.at(row); e < block.offsets.at(row + 1); ++e) {
      values.at(block.columns.at(e)) += block.values.empty() ? 1 : block.values.at(e);
    }
    for (size_t column = 0; column < columns.size(); ++column) {
      const double gap = std::abs(values[column] - dense.weights[rows[row]][columns[column]]);
      if (gap > error || std::isnan(gap)) error = gap;
    }
  }
  return error;
}

bool is_own_transpose(const Csr& block) {
  std::map<std::pair<int64_t, int64_t>, std::vector<float>> entries;
  std::map<std::pair<int64_t, int64_t>, std::vector<float>> mirrored;
  for (int64_t row = 0; row < block.num_rows(); ++row) {
    for (EdgeId e = block.offsets[row]; e < block.offsets[row + 1]; ++e) {
      const float value = block.values.empty() ? 1 : block.values[e];
      entries[{row, block.columns[e]}].push_back(value);
      mirrored[{block.columns[e], row}].push_back(value);
    }
  }
  return entries == mirrored;
}

void expect_cut_from(const DenseGraph& dense, const BatchNodes& batch, const Adjacency& cut) {
  ASSERT_EQ(cut.inner.num_rows(), std::ssize(batch.own));
  ASSERT_EQ(cut.outer.num_rows(), std::ssize(batch.own));
  EXPECT_EQ(cut.inner.num_columns, std::ssize(batch.own));
  EXPECT_EQ(cut.outer.num_columns, std::ssize(batch.halo));
  EXPECT_LT(block_error(cut.inner, dense, batch.own, batch.own), 1e-6);
  EXPECT_LT(block_error(cut.outer, dense, batch.own, batch.halo), 1e-6);
  for (int64_t row = 0; row < std::ssize(batch.own); ++row) {
    EXPECT_EQ(cut.inner.row_size(row) + cut.outer.row_size(row), dense.degrees[batch.own[row]]);
  }
}

// One builder serves two epochs, so what an earlier batch left behind must not matter.
void expect_batches_match(const Graph& graph, const ClusterBatches& plan, const EdgeRules& rules) {
  SCOPED_TRACE(fmt::format("loops {}, normalize {}", rules.self_loops, rules.normalize));
  const DenseGraph dense(graph, rules);
  AdjacencyBuilder builder(std::make_shared<Graph>(graph), rules);
  EXPECT_THAT(builder.degrees()->counts, ::testing::ElementsAreArray(dense.degrees));
  for (int64_t epoch = 0; epoch < 2; ++epoch) {
    for (const ClusterBatches::Group& group : plan.groups(epoch)) {
      const BatchNodes batch = plan.nodes(group);
      const Adjacency cut = builder.build(batch);
      expect_cut_from(dense, batch, cut);
      EXPECT_EQ(cut.symmetric, graph.symmetric() && cut.distinct);
      EXPECT_TRUE(!cut.symmetric || is_own_transpose(cut.inner));
    }
  }
}

TEST(Adjacency, KnowsWhetherAnEdgeIsRepeatedInRowsOfAnyOrder) {
  const auto distinct = [](std::vector<NodeId> sources) {
    const auto graph = std::make_shared<Graph>(Graph({0, 3, 3, 3}, std::move(sources)));
    const ClusterBatches plan(*graph, {.offsets = {0, 3}}, {});
    return AdjacencyBuilder(graph, {}).build(plan.nodes({0})).distinct;
  };
  EXPECT_TRUE(distinct({0, 1, 2}));
  EXPECT_TRUE(distinct({2, 0, 1}));
  EXPECT_FALSE(distinct({0, 2, 2}));
  EXPECT_FALSE(distinct({2, 0, 2}));
}

TEST(Adjacency, IsABlockOfTheWholeGraphsMatrix) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    const Graph graph = random_graph(
        seed,
        {.directed = (seed & 1U) != 0, .weighted = (seed & 2U) != 0, .hub = (seed & 4U) != 0});
    const ClusterBatches plan(graph, random_clusters(seed, graph.num_nodes()), {.seed = seed});
    for (const int64_t batch_size : {1, 3, 100}) {
      for (const EdgeRules rules : {EdgeRules{false, false}, EdgeRules{true, false},
                                    EdgeRules{false, true}, EdgeRules{true, true}}) {
        expect_batches_match(graph, plan.with({.batch_size = batch_size}), rules);
      }
    }
  }
}

TEST(Adjacency, ClustersLargerThanOneTaskAreCutAlike) {
  const Graph graph =
      random_graph(1, {.nodes = 2200, .edges = 6000, .weighted = true, .hub = true});
  const ClusterBatches plan(graph, {{0, 1024, 1100, 2200}}, {.batch_size = 2});
  expect_batches_match(graph, plan, {.self_loops = true, .normalize = true});
}

TEST(Adjacency, NormalizesByDegreesInTheWholeGraph) {
  // A star around node 1. The batch of node 0 sees only one of the centre's three edges.
  const auto star = std::make_shared<Graph>(std::vector<EdgeId>{0, 1, 4, 5, 6},
                                            std::vector<NodeId>{1, 0, 2, 3, 1, 1});
  AdjacencyBuilder builder(star, {.self_loops = true, .normalize = true});
  const Adjacency cut = builder.build(ClusterBatches(*star, {{0, 1, 4}}, {}).nodes({0}));
  EXPECT_THAT(builder.degrees()->counts, ElementsAre(2, 4, 2, 2));
  EXPECT_THAT(cut.inner.values, ElementsAre(FloatEq(0.5)));
  EXPECT_THAT(cut.outer.values, ElementsAre(FloatEq(1 / std::sqrt(8.0F))));
}

TEST(Adjacency, KeepsRepeatsAndTheWeightOfAnExistingLoop) {
  const auto graph = std::make_shared<Graph>(
      std::vector<EdgeId>{0, 3, 3}, std::vector<NodeId>{0, 1, 1}, std::vector<float>{5, 2, 3});
  const Adjacency cut = AdjacencyBuilder(graph, {.self_loops = true})
                            .build(ClusterBatches(*graph, {{0, 2}}, {}).nodes({0}));
  EXPECT_THAT(cut.inner.offsets, ElementsAre(0, 3, 4));
  EXPECT_THAT(cut.inner.columns, ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(cut.inner.values, ElementsAre(5, 2, 3, 1));
}

TEST(Adjacency, RefusesToNormalizeByANegativeDegree) {
  const auto graph = std::make_shared<Graph>(std::vector<EdgeId>{0, 1, 1}, std::vector<NodeId>{1},
                                             std::vector<float>{-2});
  EXPECT_THAT([&] { return AdjacencyBuilder(graph, {.normalize = true}); },
              Refuses("-2", "negative weights"));
  EXPECT_NO_THROW(AdjacencyBuilder(graph, {.self_loops = true}));
}

}  // namespace
}  // namespace hindsight::test
