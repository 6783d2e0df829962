#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include <hindsight/core/parallel.h>
#include <hindsight/partition/coarse_graph.h>
#include <hindsight/partition/partition.h>
#include <hindsight/partition/streaming.h>
#include <hindsight/tests/partition/fixtures.h>

namespace hindsight::test {
namespace {

using EdgeList = std::vector<std::pair<NodeId, NodeId>>;

// Node v is in block v % blocks, and four of five edges stay inside a block.
Graph planted_blocks(NodeId blocks, NodeId size) {
  Random random(RandomKey(0).with("planted"));
  EdgeList edges;
  for (NodeId node = 0; node < blocks * size; ++node) {
    for (int edge = 0; edge < 7; ++edge) {
      const int64_t block = random.uniform() < 0.8 ? node % blocks : random.below(blocks);
      edges.emplace_back(node, static_cast<NodeId>(block + (random.below(size) * blocks)));
    }
  }
  return to_simple(graph_of(blocks * size, edges));
}

Graph square_grid(NodeId side) {
  EdgeList edges;
  for (NodeId node = 0; node < side * side; ++node) {
    if (node % side > 0) edges.emplace_back(node, node - 1);
    if (node >= side) edges.emplace_back(node, node - side);
  }
  return to_simple(graph_of(side * side, edges));
}

Graph separate_stars(NodeId nodes, NodeId size) {
  EdgeList edges;
  for (NodeId node = 0; node < nodes; ++node) edges.emplace_back(node, node / size * size);
  return to_simple(graph_of(nodes, edges));
}

Partition streamed(const Graph& graph, int64_t parts, uint64_t seed = 0) {
  return partition_graph(graph, {.parts = parts, .method = Partitioner::kStreaming, .seed = seed});
}

Partition streamed_within(const Graph& graph, int32_t parts, CoarseLimits limits) {
  return make_partition(graph, streaming_parts(graph, parts, 0, limits, {}));
}

void expect_balanced(const Graph& graph, const Partition& partition, int32_t parts) {
  expect_sound(graph, partition);
  const PartitionStats stats = stats_of(graph, partition);
  const double mean = static_cast<double>(graph.num_nodes()) / parts;
  EXPECT_EQ(stats.parts, parts);
  EXPECT_LE(stats.largest, std::max(std::ceil(mean), 1.03 * mean));
}

TEST(Streaming, FillsAndBalancesAnyNumberOfParts) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Graph graph = varied_graph(seed);
    for (int32_t parts = 1; parts <= graph.num_nodes(); ++parts) {
      expect_balanced(graph, streamed(graph, parts, seed), parts);
    }
  }
  EXPECT_EQ(streamed(Graph(), 4).clusters.count(), 0);
  EXPECT_EQ(streamed(random_graph(0), 1000).clusters.count(), 60);
}

TEST(Streaming, TakesHubsSmallComponentsAndIsolatedNodes) {
  for (const NodeId size : {1, 3, 100, 3000}) {
    const Graph graph = separate_stars(3000, size);
    for (const int32_t parts : {2, 7, 100, 2999}) {
      expect_balanced(graph, streamed(graph, parts), parts);
      expect_balanced(graph, streamed_within(graph, parts, {.nodes = 200, .edges = 50}), parts);
    }
  }
  const Graph triples = separate_stars(3000, 3);
  const Partition packed = streamed_within(triples, 7, {.nodes = 200, .edges = 50});
  EXPECT_LT(stats_of(triples, packed).edge_cut, 0.02);  // Balance may split a few.
}

TEST(Streaming, CutsNearlyAsFewEdgesAsMetis) {
  for (const Graph& graph : {planted_blocks(100, 100), square_grid(100)}) {
    for (const int32_t parts : {7, 64}) {
      const auto cut = [&](const Partition& partition) {
        return stats_of(graph, partition).edge_cut;
      };
      const double reference = cut(metis(graph, parts));
      EXPECT_LT(cut(streamed(graph, parts)), 1.2 * reference);
      // As a far larger graph would be: sampled, and coarsened more than once.
      EXPECT_LT(cut(streamed_within(graph, parts, {.nodes = 1200, .edges = 5000})),
                1.3 * reference);
    }
  }
}

TEST(Streaming, BalancesATreeByMovingWholeBranches) {
  Random random(RandomKey(0).with("tree"));
  EdgeList edges;
  for (NodeId node = 1; node < 50000; ++node) {
    edges.emplace_back(node, static_cast<NodeId>(random.below(node)));
  }
  const Graph tree = to_simple(graph_of(50000, edges));
  EXPECT_LT(stats_of(tree, streamed(tree, 50)).edge_cut,
            1.2 * stats_of(tree, metis(tree, 50)).edge_cut);
}

TEST(Streaming, DependsOnTheSeedButNotOnThreads) {
  const Graph graph = planted_blocks(100, 200);
  const int threads = thread_count();
  set_thread_count(1);
  const Partition serial = streamed(graph, 12);
  set_thread_count(3);
  EXPECT_TRUE(same_partition(streamed(graph, 12), serial));
  set_thread_count(threads);
  EXPECT_FALSE(same_partition(streamed(graph, 12, 1), serial));
}

TEST(Streaming, SeesNeitherDirectionsNorLoopsNorRepeatsNorWeights) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const Graph graph = varied_graph(seed);
    const auto simple = std::make_shared<Graph>(to_simple(graph));
    const std::vector<int32_t> expected = cluster_of_each_node(streamed(*simple, 3));
    EXPECT_EQ(cluster_of_each_node(streamed(graph, 3)), expected);

    int calls = 0;
    PartitionOptions options{.parts = 3, .method = Partitioner::kStreaming};
    options.undirected = [&] {
      ++calls;
      return std::shared_ptr<const Topology>(simple);
    };
    EXPECT_EQ(cluster_of_each_node(partition_graph(graph, options)), expected);
    EXPECT_EQ(calls, graph.symmetric() ? 0 : 1);
  }
}

TEST(Streaming, NumbersNeighbouringClustersApart) {
  const Graph graph = square_grid(60);
  const std::vector<int32_t> cluster_of = cluster_of_each_node(streamed(graph, 64));
  int64_t cut = 0;
  int64_t consecutive = 0;
  for (NodeId node = 0; node < graph.num_nodes(); ++node) {
    for (const NodeId neighbor : graph.neighbors(node)) {
      if (cluster_of[neighbor] > cluster_of[node]) ++cut;
      if (cluster_of[neighbor] == cluster_of[node] + 1) ++consecutive;
    }
  }
  EXPECT_LT(consecutive, cut / 8);
}

TEST(Streaming, StopsAtAnyReportThatThrows) {
  const Graph graph = square_grid(10);
  int reports = 0;
  int last = -1;
  PartitionOptions options{.parts = 4, .method = Partitioner::kStreaming};
  options.reporter.on_progress = [&](std::string_view, int64_t, int64_t) {
    if (reports++ == last) throw Error("stopped");
  };
  partition_graph(graph, options);
  EXPECT_GT(reports, 10);
  for (last = reports - 1; last >= 0; --last) {
    reports = 0;
    EXPECT_THAT([&] { partition_graph(graph, options); }, Refuses<Error>("stopped"));
  }
}

TEST(Contract, CountsTheEdgesBetweenGroupsOrSamplesThem) {
  const Graph graph = planted_blocks(8, 500);
  std::vector<int32_t> group_of(graph.num_nodes());
  std::map<std::pair<NodeId, NodeId>, int32_t> between;
  for (NodeId node = 0; node < graph.num_nodes(); ++node) {
    group_of[node] = node % 8;
    for (const NodeId other : graph.neighbors(node)) {
      if (other % 8 != node % 8) ++between[{node % 8, other % 8}];
    }
  }
  const Reporter silent;
  const auto weights_within = [&](int64_t most_edges) {
    const CoarseGraph coarse =
        contract(rows_of(graph, silent, ""), group_of, 8, most_edges, RandomKey(0));
    EXPECT_THAT(coarse.node_weights, ::testing::Each(500));
    EXPECT_LE(std::reduce(coarse.edge_weights.begin(), coarse.edge_weights.end()), 2 * most_edges);
    decltype(between) weights;
    for (NodeId group = 0; group < 8; ++group) {
      const WeightedRow row = coarse.row(group);
      for (size_t i = 0; i < row.neighbors.size(); ++i) {
        weights[{group, row.neighbors[i]}] = row.edge_weights[i];
      }
    }
    return weights;
  };
  EXPECT_EQ(weights_within(graph.num_edges()), between);
  const auto sampled = weights_within(1000);
  EXPECT_EQ(sampled.size(), between.size());
  for (const auto& [pair, weight] : sampled) {
    EXPECT_EQ(sampled.at({pair.second, pair.first}), weight);
    EXPECT_NEAR(weight, 900.0 / 28, 20);
  }
}

}  // namespace
}  // namespace hindsight::test
