#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/random.h>
#include <hindsight/io/generators.h>
#include <hindsight/io/labels/splits.h>

namespace hindsight {
namespace {

constexpr int kSmallestBlock = 5;
constexpr int kLargestBlock = 34;
constexpr int kBlocksPerGraph = 6;  // In PATTERN, the last one is the pattern.
constexpr int kPatternBlock = kBlocksPerGraph - 1;
constexpr int kPatterns = 100;
constexpr int kPatternFeatures = 3;
constexpr int64_t kGraphsPerTask = 32;

struct SmallNode {
  int block = 0;
  int rank = 0;  // Within its block.
  int feature = 0;
  int label = 0;
  std::array<uint64_t, ((kBlocksPerGraph * kLargestBlock) + 63) / 64> neighbors{};  // A bit each.

  bool joined_to(int node) const { return ((neighbors[node / 64] >> (node % 64)) & 1U) != 0; }
  int degree() const {
    int count = 0;
    for (const uint64_t word : neighbors) count += std::popcount(word);
    return count;
  }
};

using SmallGraph = std::vector<SmallNode>;

// Returns the new block, without edges.
std::span<SmallNode> add_block(SmallGraph& graph, int block, Random& random) {
  const int64_t size = kSmallestBlock + random.below(kLargestBlock - kSmallestBlock + 1);
  for (int rank = 0; rank < size; ++rank) graph.push_back({.block = block, .rank = rank});
  return std::span(graph).last(size);
}

// At least a quarter of all pairs are edges, so a draw per pair is linear in the edges.
template <typename Probability>
void draw_edges(SmallGraph& graph, Random& random, const Probability& probability) {
  for (size_t a = 0; a < graph.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      const uint64_t joined = random.uniform() < probability(graph[a], graph[b]) ? 1 : 0;
      graph[a].neighbors[b / 64] |= joined << (b % 64);
      graph[b].neighbors[a / 64] |= joined << (a % 64);
    }
  }
}

SmallGraph draw_cluster_graph(Random random) {
  SmallGraph graph;
  for (int block = 0; block < kBlocksPerGraph; ++block) {
    const std::span<SmallNode> nodes = add_block(graph, block, random);
    for (SmallNode& node : nodes) node.label = block;
    nodes.front().feature = block + 1;
  }
  random.shuffle(graph);
  draw_edges(graph, random, [](const SmallNode& a, const SmallNode& b) {
    return a.block == b.block ? 0.55 : 0.25;
  });
  return graph;
}

void add_block_with_features(SmallGraph& graph, int block, Random& random) {
  for (SmallNode& node : add_block(graph, block, random)) {
    node.feature = static_cast<int>(random.below(kPatternFeatures));
  }
}

SmallGraph draw_pattern(Random random) {
  SmallGraph pattern;
  add_block_with_features(pattern, kPatternBlock, random);
  draw_edges(pattern, random, [](const SmallNode&, const SmallNode&) { return 0.5; });
  return pattern;
}

SmallGraph draw_pattern_graph(const SmallGraph& pattern, Random random) {
  SmallGraph graph;
  for (int block = 0; block < kPatternBlock; ++block) add_block_with_features(graph, block, random);
  for (const SmallNode& node : pattern) {
    graph.push_back({.block = node.block, .rank = node.rank, .feature = node.feature, .label = 1});
  }
  random.shuffle(graph);
  draw_edges(graph, random, [&](const SmallNode& a, const SmallNode& b) {
    if (a.label == 1 && b.label == 1) return pattern[a.rank].joined_to(b.rank) ? 1.0 : 0.0;
    return a.label != b.label || a.block == b.block ? 0.5 : 0.35;
  });
  return graph;
}

struct GraphFamily {
  std::string name;
  int64_t features = 0;
  int64_t classes = 0;
  int64_t training_graphs_per_scored_one = 0;
  std::function<SmallGraph(int64_t index, Random random)> draw;
};

Graph join_edges(const std::vector<SmallGraph>& graphs) {
  std::vector<EdgeId> offsets = {0};
  std::vector<NodeId> first_nodes;
  for (const SmallGraph& graph : graphs) {
    first_nodes.push_back(static_cast<NodeId>(offsets.size() - 1));
    for (const SmallNode& node : graph) offsets.push_back(offsets.back() + node.degree());
  }
  std::vector<NodeId> sources(offsets.back());
  parallel_for(std::ssize(graphs), kGraphsPerTask, [&](int64_t begin, int64_t end) {
    EdgeId edge = offsets[first_nodes[begin]];
    for (int64_t index = begin; index < end; ++index) {
      for (const SmallNode& node : graphs[index]) {
        NodeId first_in_word = first_nodes[index];
        for (uint64_t word : node.neighbors) {
          for (; word != 0; word &= word - 1)
            sources[edge++] = first_in_word + std::countr_zero(word);
          first_in_word += 64;
        }
      }
    }
  });
  return {std::move(offsets), std::move(sources)};
}

Dataset draw_and_join(const GraphFamily& family, std::string name, int64_t count, RandomKey key) {
  std::vector<SmallGraph> graphs(count);
  parallel_for(count, kGraphsPerTask, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) graphs[i] = family.draw(i, Random(key.with(i)));
  });
  Dataset data{.name = std::move(name),
               .graph = join_edges(graphs),
               .features = {.width = family.features},
               .labels = {.num_classes = family.classes}};
  data.features.values.resize(data.num_nodes() * family.features);
  for (const SmallGraph& graph : graphs) {
    for (const SmallNode& node : graph) {
      data.features.values[(data.labels.values.size() * family.features) + node.feature] = 1;
      data.labels.values.push_back(node.label);
    }
  }
  data.splits.train = labeled_nodes(data);
  return data;
}

Dataset generate_graph_set(const GraphFamily& family, const GraphSetOptions& options) {
  constexpr int64_t kMostGraphs = 10'000'000;  // The nodes of so many graphs always fit 32-bit ids.
  if (options.graphs < 1 || options.graphs > kMostGraphs) {
    throw InputError("{}: graphs must be from 1 to {}, but is {}", family.name, kMostGraphs,
                     options.graphs);
  }
  const RandomKey key = RandomKey(options.seed).with(family.name);
  const auto separate = [&](const std::string& role) {
    const int64_t count =
        std::max<int64_t>(1, options.graphs / family.training_graphs_per_scored_one);
    return std::make_shared<const Dataset>(
        draw_and_join(family, family.name + "/" + role, count, key.with(role)));
  };
  Dataset data = draw_and_join(family, family.name, options.graphs, key.with("train"));
  data.val_data = separate("val");
  data.test_data = separate("test");
  return data;
}

}  // namespace

Dataset generate_cluster(const GraphSetOptions& options) {
  return generate_graph_set(
      {.name = "cluster",
       .features = kBlocksPerGraph + 1,
       .classes = kBlocksPerGraph,
       .training_graphs_per_scored_one = 10,
       .draw = [](int64_t, Random random) { return draw_cluster_graph(random); }},
      options);
}

Dataset generate_pattern(const GraphSetOptions& options) {
  const RandomKey key = RandomKey(options.seed).with("patterns");
  std::vector<SmallGraph> patterns(kPatterns);
  for (int i = 0; i < kPatterns; ++i) patterns[i] = draw_pattern(Random(key.with(i)));
  const auto draw = [&](int64_t index, Random random) {
    return draw_pattern_graph(patterns[index % kPatterns], random);
  };
  return generate_graph_set({.name = "pattern",
                             .features = kPatternFeatures,
                             .classes = 2,
                             .training_graphs_per_scored_one = 5,
                             .draw = draw},
                            options);
}

}  // namespace hindsight
