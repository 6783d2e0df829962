#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <hindsight/core/graph.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using Ids = std::vector<NodeId>;
using TargetSourceWeight = std::tuple<NodeId, NodeId, float>;

// In storage order, with weight 1 where there is none.
std::vector<TargetSourceWeight> edges_of(const Graph& graph) {
  std::vector<TargetSourceWeight> edges;
  for (NodeId node = 0; node < graph.num_nodes(); ++node) {
    for (EdgeId edge = graph.offsets()[node]; edge < graph.offsets()[node + 1]; ++edge) {
      edges.emplace_back(node, graph.sources()[edge], graph.weighted() ? graph.weights()[edge] : 1);
    }
  }
  return edges;
}

std::vector<TargetSourceWeight> plain_undirected(const Graph& graph) {
  std::map<std::pair<NodeId, NodeId>, float> heaviest;
  for (const auto& [target, source, weight] : edges_of(graph)) {
    for (const auto& pair : {std::pair(target, source), std::pair(source, target)}) {
      heaviest[pair] = std::max(heaviest[pair], weight);
    }
  }
  std::vector<TargetSourceWeight> edges;
  edges.reserve(heaviest.size());
  for (const auto& [pair, weight] : heaviest) edges.emplace_back(pair.first, pair.second, weight);
  return edges;
}

TEST(BuildGraph, SortsExactlyTheEdgesGivenInChunksOfAnySize) {
  constexpr NodeId kNodes = 500;
  constexpr size_t kEdges = 70'000;  // More than one thread's piece.
  Random random(RandomKey(0));
  Ids sources;
  Ids targets;
  std::vector<float> weights;
  std::vector<TargetSourceWeight> expected;
  for (size_t edge = 0; edge < kEdges; ++edge) {
    sources.push_back(static_cast<NodeId>(random.below(kNodes)));
    targets.push_back(static_cast<NodeId>(random.below(kNodes)));
    weights.push_back(static_cast<float>(random.normal()));
    expected.emplace_back(targets.back(), sources.back(), weights.back());
  }
  std::ranges::sort(expected);

  for (const size_t chunk : {size_t{1}, size_t{700}, kEdges}) {
    const Graph graph = build_graph(kNodes, [&](const auto& take) {
      for (size_t first = 0; first < kEdges; first += chunk) {
        take({std::span(sources).subspan(first, chunk), std::span(targets).subspan(first, chunk),
              std::span(weights).subspan(first, chunk)});
      }
    });
    EXPECT_TRUE(edges_of(graph) == expected) << chunk;
  }
}

TEST(BuildGraph, KeepsIsolatedNodes) {
  EXPECT_THAT(build_graph(3, EdgeChunk{Ids{1}, Ids{0}}).offsets(),
              ::testing::ElementsAre(0, 1, 1, 1));
  EXPECT_EQ(build_graph(0, EdgeChunk{}).num_nodes(), 0);
}

TEST(BuildGraph, RefusesBadEdges) {
  const std::vector<float> two_weights{1, 2};
  const auto building = [](const Ids& sources, const Ids& targets,
                           std::span<const float> weights = {}) {
    return [=] { build_graph(3, EdgeChunk{sources, targets, weights}); };
  };
  EXPECT_THAT(building({0}, {3}), Refuses("0 to 3", "0 to 2"));
  EXPECT_THAT(building({-1}, {0}), Refuses("-1 to 0"));
  EXPECT_THAT(building({0, 1}, {1}), Refuses("2 sources", "1 targets"));
  EXPECT_THAT(building({0}, {1}, two_weights), Refuses("2 weights"));
}

TEST(BuildGraph, NoticesAStreamThatChangesBetweenPasses) {
  for (const Ids& second : {Ids{0}, Ids{0, 0}, Ids{0, 1, 2}}) {
    int passes = 0;
    const auto stream = [&](const auto& take) {
      const Ids loops = passes++ == 0 ? Ids{0, 1} : second;
      take({loops, loops});
    };
    EXPECT_THAT([&] { build_graph(3, stream); }, Refuses("changed"));
  }
}

TEST(ToUndirected, KeepsEachPairOnceAtItsLargestWeight) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const Graph directed = random_graph(
        seed, {.nodes = 20, .directed = true, .weighted = seed % 2 == 0, .hub = seed % 3 == 0});
    const Graph undirected = to_undirected(directed);
    EXPECT_TRUE(undirected.symmetric());
    EXPECT_EQ(edges_of(undirected), plain_undirected(directed));
  }
}

TEST(ToUndirected, TidiesAGraphThatIsSymmetricAlready) {
  const Graph untidy({0, 3, 5, 6}, {2, 1, 1, 0, 0, 0});
  ASSERT_TRUE(untidy.symmetric());
  EXPECT_EQ(edges_of(to_undirected(untidy)), plain_undirected(untidy));
}

TEST(ToUndirected, ReusesTheArraysOfATidyGraph) {
  Graph graph = random_graph(0);
  const NodeId* sources = graph.sources().data();
  EXPECT_EQ(to_undirected(std::move(graph)).sources().data(), sources);
}

TEST(ToSimple, DropsLoopsRepeatsAndWeights) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const Graph graph = random_graph(seed, {.directed = seed % 2 == 0, .weighted = seed % 4 < 2});
    std::vector<TargetSourceWeight> expected;
    for (const auto& [target, source, weight] : plain_undirected(graph)) {
      if (target != source) expected.emplace_back(target, source, 1);
    }
    const Graph simple = to_simple(graph);
    EXPECT_EQ(edges_of(simple), expected);
    EXPECT_FALSE(simple.weighted());
    EXPECT_TRUE(is_simple(simple));
  }
}

TEST(IsSimple, NeedsEveryCondition) {
  EXPECT_TRUE(is_simple(Graph({0, 1, 2}, {1, 0}, {3, 3})));
  EXPECT_FALSE(is_simple(Graph({0, 1, 1}, {1}))) << "directed";
  EXPECT_FALSE(is_simple(Graph({0, 2, 3}, {0, 1, 0}))) << "a loop";
  EXPECT_FALSE(is_simple(Graph({0, 2, 4}, {1, 1, 0, 0}))) << "a repeat";
  EXPECT_FALSE(is_simple(Graph({0, 2, 3, 4}, {2, 1, 0, 0}))) << "unsorted";
}

}  // namespace
}  // namespace hindsight::test
