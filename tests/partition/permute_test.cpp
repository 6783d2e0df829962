#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <hindsight/partition/partition.h>
#include <hindsight/tests/partition/fixtures.h>
#include <hindsight/tests/support/attributed_graph.h>

namespace hindsight::test {
namespace {

constexpr int64_t kFeatureWidth = 5;

Features random_features(NodeId nodes, bool sparse, Random& random) {
  Features features{.width = kFeatureWidth};
  if (sparse) features.offsets.push_back(0);
  for (NodeId node = 0; node < nodes; ++node) {
    for (int32_t column = 0; column < kFeatureWidth; ++column) {
      if (sparse && random.below(3) != 0) continue;
      features.values.push_back(static_cast<float>(random.normal()));
      if (sparse) features.columns.push_back(column);
    }
    if (sparse) features.offsets.push_back(std::ssize(features.values));
  }
  return features;
}

Dataset random_dataset(Graph graph, uint64_t seed) {
  Random random(RandomKey(seed).with("dataset"));
  Dataset data{.name = "random",
               .graph = std::move(graph),
               .labels = {.num_classes = 3, .multi_label = seed % 3 == 0}};
  data.features = random_features(data.num_nodes(), seed % 5 < 2, random);
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    const int64_t role = random.below(4);
    for (int64_t column = 0; column < data.labels.width(); ++column) {
      const auto label = static_cast<int32_t>(random.below(data.labels.multi_label ? 2 : 3));
      data.labels.values.push_back(role == 3 ? Labels::kUnlabeled : label);
    }
    if (role == 0) data.splits.train.push_back(node);
    if (role == 1) data.splits.val.push_back(node);
    if (role == 2) data.splits.test.push_back(node);
  }
  return data;
}

// All that a dataset says about one node, in the user's numbering.
struct NodeFacts {
  std::vector<std::pair<NodeId, float>> edges;
  std::map<int64_t, float> features;
  std::vector<int32_t> labels;
  std::vector<bool> in_split;

  bool operator==(const NodeFacts&) const = default;
};

NodeFacts facts_of(const Dataset& data, NodeId node) {
  NodeFacts facts;
  const Graph& graph = data.graph;
  for (EdgeId edge = graph.offsets()[node]; edge < graph.offsets()[node + 1]; ++edge) {
    facts.edges.emplace_back(data.user_id(graph.sources()[edge]),
                             graph.weighted() ? graph.weights()[edge] : 0.0F);
  }
  std::ranges::sort(facts.edges);

  const Features& x = data.features;
  const int64_t begin = x.sparse() ? x.offsets[node] : node * x.width;
  const int64_t end = x.sparse() ? x.offsets[node + 1] : begin + x.width;
  for (int64_t i = begin; i < end; ++i) {
    facts.features[x.sparse() ? x.columns[i] : i - begin] = x.values[i];
  }
  const auto labels = data.labels.values.begin() + (node * data.labels.width());
  facts.labels.assign(labels, labels + data.labels.width());
  for (const auto* split : {&data.splits.train, &data.splits.val, &data.splits.test}) {
    facts.in_split.push_back(std::ranges::binary_search(*split, node));
  }
  return facts;
}

void expect_renumbering_of(const Dataset& original, const Dataset& permuted) {
  validate(permuted);
  ASSERT_EQ(permuted.num_nodes(), original.num_nodes());
  EXPECT_EQ(permuted.graph.symmetric(), original.graph.symmetric());
  for (NodeId node = 0; node < permuted.num_nodes(); ++node) {
    ASSERT_TRUE(std::ranges::is_sorted(permuted.graph.neighbors(node))) << node;
    ASSERT_TRUE(facts_of(permuted, node) == facts_of(original, permuted.user_id(node))) << node;
  }
}

TEST(Permute, KeepsTheGraphThatTheUserGaveAndAllThatBelongsToItsNodes) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    const Dataset data = random_dataset(varied_graph(seed), seed);
    const Partition partition = metis(data.graph, 4, seed);
    const Dataset permuted = permute(data, partition);
    EXPECT_EQ(permuted.user_ids, partition.old_id);
    expect_renumbering_of(data, permuted);
  }
}

TEST(Permute, HoldsWhenTheWorkIsSharedBetweenThreads) {
  for (const uint64_t seed : {1, 3}) {
    const Dataset data = random_dataset(
        random_graph(seed, {.nodes = 30000, .edges = 60000, .weighted = seed == 1}), seed);
    expect_renumbering_of(data, permute(data, random_parts(data.graph, 9)));
  }
}

TEST(Permute, LeadsBackToTheUsersIdsAfterTwoRenumberings) {
  const Dataset data = random_dataset(varied_graph(3), 3);
  const Dataset once = permute(data, random_parts(data.graph, 5, 1));
  expect_renumbering_of(data, permute(once, random_parts(once.graph, 3, 2)));
}

TEST(Permute, IsUndoneByTheInverse) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Dataset data = random_dataset(varied_graph(seed), seed);
    const Partition partition = random_parts(data.graph, 6, seed);
    const Partition inverse{.clusters = Clusters{{0, data.num_nodes()}},
                            .old_id = partition.new_id,
                            .new_id = partition.old_id};
    const Dataset back = permute(permute(data, partition), inverse);
    EXPECT_TRUE(std::ranges::is_sorted(back.user_ids));
    expect_renumbering_of(data, back);
  }
  EXPECT_EQ(permute(Graph(), Partition()).num_nodes(), 0);
}

TEST(Permute, TakesADatasetWithoutLabels) {
  const Dataset data{.graph = graph_of(3, {}), .features = {.width = 1, .values = {10, 11, 12}}};
  const Dataset permuted = permute(data, make_partition(data.graph, {2, 0, 1}));
  EXPECT_THAT(permuted.features.values, ::testing::ElementsAre(11, 12, 10));
  EXPECT_TRUE(permuted.labels.values.empty());
}

TEST(Permute, RefusesAPartitionThatDoesNotFit) {
  const Graph graph = graph_of(3, {});
  EXPECT_THAT([&] { permute(graph, metis(graph_of(2, {}), 1)); }, Refuses("2 nodes", "has 3"));

  Partition repeats = metis(graph, 1);
  repeats.old_id[2] = 0;
  EXPECT_THAT([&] { permute(graph, repeats); }, Refuses("inverse", "node 2"));

  Partition empty_cluster = metis(graph, 1);
  empty_cluster.clusters.offsets = {0, 0, 3};
  EXPECT_THAT([&] { permute(graph, empty_cluster); }, Refuses("offsets must rise"));
}

TEST(PermuteAttributes, KeepsEachEdgesRowAndEachNodesIds) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    Dataset data{.graph = with_test_attributes(varied_graph(seed), 3, seed),
                 .id_features = {.width = 2}};
    if (seed % 2 == 0) data.graph = to_undirected(data.graph);
    for (int64_t node = 0; node < data.num_nodes(); ++node) {
      data.id_features.values.insert(data.id_features.values.end(), {node, node << 40});
    }
    const Dataset moved = permute(data, metis(data.graph, 4, seed));
    const std::vector<AttributedEdge> edges = attributed_edges(moved.graph);
    EXPECT_TRUE(std::ranges::is_sorted(edges));
    EXPECT_EQ(under_ids(edges, moved.user_ids), attributed_edges(data.graph));
    for (int64_t node = 0; node < data.num_nodes(); ++node) {
      EXPECT_EQ(moved.id_features.values[2 * node], moved.user_ids[node]);
      EXPECT_EQ(moved.id_features.values[(2 * node) + 1], int64_t{moved.user_ids[node]} << 40);
    }
  }
}

}  // namespace
}  // namespace hindsight::test
