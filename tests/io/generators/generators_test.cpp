#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include <hindsight/core/parallel.h>
#include <hindsight/io/generators.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::Le;
using ::testing::SizeIs;

// The small graphs that were joined: a graph ends where no edge reaches further.
std::vector<NodeRange> joined_graphs(const Dataset& data) {
  std::vector<NodeRange> graphs;
  NodeRange current;
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    for (const NodeId other : data.graph.neighbors(node))
      current.end = std::max(current.end, other + 1);
    if (current.end != node + 1) continue;
    graphs.push_back(current);
    current.begin = current.end;
  }
  return graphs;
}

int64_t hot_column(const Dataset& data, NodeId node) {
  const std::vector<float> row = row_of(data, node);
  return std::ranges::find(row, 1.0F) - row.begin();
}

// The share of pairs that are edges, among the pairs of a graph whose labels pass `counts`.
double density(const Dataset& data, const std::function<bool(int32_t, int32_t)>& counts) {
  const std::vector<int32_t>& labels = data.labels.values;
  double edges = 0;
  double pairs = 0;
  for (const NodeRange graph : joined_graphs(data)) {
    for (NodeId a = graph.begin; a < graph.end; ++a) {
      for (const NodeId b : data.graph.neighbors(a)) edges += counts(labels[a], labels[b]) ? 1 : 0;
      for (NodeId b = graph.begin; b < a; ++b) pairs += counts(labels[a], labels[b]) ? 2 : 0;
    }
  }
  return edges / pairs;
}

double share_between_classes(const Dataset& data) {
  double between = 0;
  for (NodeId a = 0; a < data.num_nodes(); ++a) {
    for (const NodeId b : data.graph.neighbors(a)) {
      between += data.labels.values[a] != data.labels.values[b] ? 1 : 0;
    }
  }
  return between / static_cast<double>(data.graph.num_edges());
}

TEST(Generators, ClusterFollowsItsRecipe) {
  const Dataset data = generate_cluster({.graphs = 200});
  validate(data);
  EXPECT_TRUE(is_simple(data.graph));
  EXPECT_THAT(data.splits.train, SizeIs(data.num_nodes()));
  EXPECT_THAT(joined_graphs(data), SizeIs(200));
  EXPECT_THAT(joined_graphs(*data.val_data), SizeIs(20));
  EXPECT_THAT(joined_graphs(*data.test_data), SizeIs(20));
  EXPECT_NEAR(density(data, std::equal_to()), 0.55, 0.005);
  EXPECT_NEAR(density(data, std::not_equal_to()), 0.25, 0.005);
  std::set<int> block_sizes;
  for (const NodeRange graph : joined_graphs(data)) {
    std::array<int, 6> sizes{};
    std::array<int, 6> marked{};
    for (NodeId node = graph.begin; node < graph.end; ++node) {
      const int32_t block = data.labels.values[node];
      ++sizes[block];
      if (hot_column(data, node) == 0) continue;
      EXPECT_EQ(hot_column(data, node), block + 1);
      ++marked[block];
    }
    EXPECT_THAT(marked, Each(1));
    EXPECT_FALSE(
        std::ranges::is_sorted(std::span(data.labels.values).subspan(graph.begin, graph.size())));
    block_sizes.insert(sizes.begin(), sizes.end());
  }
  EXPECT_THAT(block_sizes, AllOf(SizeIs(30), Each(AllOf(Ge(5), Le(34)))));
}

TEST(Generators, PatternPlantsEachFixedPatternInTurn) {
  const Dataset data = generate_pattern({.graphs = 200});
  validate(data);
  EXPECT_TRUE(is_simple(data.graph));
  EXPECT_THAT(joined_graphs(*data.test_data), SizeIs(40));
  EXPECT_NEAR(density(data, std::not_equal_to()), 0.5, 0.005);
  EXPECT_NEAR(density(data, [](int a, int b) { return a + b == 2; }), 0.5, 0.015);
  // 22.3% of the pairs outside the pattern lie within a block.
  EXPECT_NEAR(density(data, [](int a, int b) { return a + b == 0; }), 0.35 + (0.223 * 0.15), 0.005);

  // The feature and the degree of each planted node, which no shuffle changes.
  const auto planted = [](const Dataset& in, int index) {
    const NodeRange graph = joined_graphs(in).at(index);
    const auto in_pattern = [&](NodeId node) { return in.labels.values[node] == 1; };
    std::multiset<std::pair<int64_t, int64_t>> nodes;
    for (NodeId node = graph.begin; node < graph.end; ++node) {
      if (!in_pattern(node)) continue;
      nodes.emplace(hot_column(in, node),
                    std::ranges::count_if(in.graph.neighbors(node), in_pattern));
    }
    return nodes;
  };
  EXPECT_EQ(planted(data, 7), planted(data, 107));
  EXPECT_EQ(planted(data, 7), planted(*data.val_data, 7));
  EXPECT_NE(planted(data, 7), planted(data, 8));
}

TEST(Generators, NamedDatasetsMatchThePublishedMeans) {
  const auto expect_means = [](const char* name, double nodes, double edges, double tolerance) {
    const Dataset data = load_dataset(name);
    EXPECT_NEAR(data.num_nodes() / 1e4, nodes, tolerance * nodes) << name;
    EXPECT_NEAR(static_cast<double>(data.graph.num_edges()) / 1e4, edges, tolerance * edges)
        << name;
    EXPECT_TRUE(data.val_data && data.test_data) << name;
  };
  expect_means("cluster", 117.2, 4303.9, 0.01);
  expect_means("pattern", 118.9, 6098.9, 0.05);
}

TEST(Generators, DependOnTheSeedAndNotOnTheThreads) {
  const std::vector<std::function<Dataset(uint64_t)>> generators = {
      [](uint64_t seed) { return generate_cluster({.graphs = 70, .seed = seed}); },
      [](uint64_t seed) { return generate_pattern({.graphs = 70, .seed = seed}); },
      [](uint64_t seed) { return generate_sbm({.nodes = 3000, .features = 4, .seed = seed}); }};
  const int usual = thread_count();
  for (const auto& generate : generators) {
    set_thread_count(1);
    const Dataset serial = generate(1);
    set_thread_count(3);
    EXPECT_TRUE(same_content(generate(1), serial));
    EXPECT_FALSE(same_content(generate(2), serial));
  }
  set_thread_count(usual);
}

TEST(Generators, EvenOneGraphComesWithTwoOthersToScore) {
  const Dataset data = generate_cluster({.graphs = 1});
  EXPECT_THAT(joined_graphs(*data.val_data), SizeIs(1));
  EXPECT_FALSE(same_content(*data.val_data, data));
  EXPECT_FALSE(same_content(*data.val_data, *data.test_data));
}

TEST(Sbm, HasExactlyTheDegreeAndTheCutAskedFor) {
  for (const double cut : {0.0, 0.2, 1.0}) {
    // With a class per block and no noise, the labels are the blocks.
    const Dataset data = generate_sbm(
        {.nodes = 4000, .degree = 9, .cut = cut, .features = 1, .classes = 10, .label_noise = 0});
    validate(data);
    EXPECT_TRUE(is_simple(data.graph));
    EXPECT_EQ(data.graph.num_edges(), 36'000);
    EXPECT_DOUBLE_EQ(share_between_classes(data), cut);
    EXPECT_EQ(std::ranges::count(data.labels.values, 3), 400);
    EXPECT_FALSE(std::ranges::is_sorted(data.labels.values));
    EXPECT_THAT(
        (std::array{data.splits.train.size(), data.splits.val.size(), data.splits.test.size()}),
        ElementsAre(2400, 800, 800));
  }
}

TEST(Sbm, AHeavyTailMakesHubs) {
  const auto largest_degree = [](double tail) {
    const Dataset data = generate_sbm({.nodes = 4000, .tail = tail, .features = 1});
    EdgeId largest = 0;
    for (NodeId node = 0; node < 4000; ++node) largest = std::max(largest, data.graph.degree(node));
    return largest;
  };
  EXPECT_LT(largest_degree(0), 40);
  EXPECT_GT(largest_degree(2), 120);
}

TEST(Sbm, NoiseAndSignalHaveTheirStatedSize) {
  const Dataset data = generate_sbm(
      {.nodes = 4000, .blocks = 2, .cut = 0, .features = 200, .classes = 2, .signal = 0.5});
  // A node leaves its block's class with probability 0.15.
  EXPECT_NEAR(share_between_classes(data), 2 * 0.15 * 0.85, 0.03);
  // Rows of one class share its centre, so their product has the mean 0.5 * 0.5.
  std::array<double, 2> sums{};
  std::array<double, 2> counts{};
  for (NodeId node = 1; node < data.num_nodes(); ++node) {
    const size_t same = data.labels.values[node] == data.labels.values[node - 1] ? 1 : 0;
    const std::vector<float> row = row_of(data, node);
    sums[same] += std::inner_product(row.begin(), row.end(), row_of(data, node - 1).begin(), 0.0);
    counts[same] += 200;
  }
  EXPECT_NEAR(sums[1] / counts[1], 0.25, 0.06);
  EXPECT_NEAR(sums[0] / counts[0], 0, 0.06);
}

TEST(Generators, RefuseOptionsOutOfRange) {
  const auto sbm = [](const SbmOptions& options) { return [options] { generate_sbm(options); }; };
  EXPECT_THAT([] { generate_pattern({.graphs = 0}); }, Refuses("pattern", "graphs", "is 0"));
  EXPECT_THAT(sbm({.nodes = int64_t{1} << 31}), Refuses("nodes", "2147483648"));
  EXPECT_THAT(sbm({.nodes = 10, .blocks = 11}), Refuses("blocks", "11"));
  EXPECT_THAT(sbm({.degree = -1}), Refuses("degree", "-1"));
  EXPECT_THAT(sbm({.cut = NAN}), Refuses("cut", "nan"));
  EXPECT_THAT(sbm({.tail = 0.5}), Refuses("tail", "0.5"));
  EXPECT_THAT(sbm({.classes = 1}), Refuses("classes"));
  EXPECT_THAT(sbm({.nodes = 100, .blocks = 20}), Refuses("inside blocks", "fewer blocks"));
  EXPECT_THAT(sbm({.nodes = 100, .blocks = 1}), Refuses("between blocks", "lower cut"));
}

}  // namespace
}  // namespace hindsight::test
