#include <memory>
#include <vector>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/attribute_rows.h>
#include <hindsight/tests/core/random_clusters.h>
#include <hindsight/tests/support/attributed_graph.h>

namespace hindsight::test {
namespace {

Graph crowded_graph(uint64_t seed) {
  return with_test_attributes(
      random_graph(seed, {.nodes = 30, .edges = 700, .directed = true, .weighted = seed % 2 == 0}),
      1 + static_cast<int64_t>(seed % 3), seed);
}

TEST(Attributes, FollowTheirEdgesFromChunksIntoSortedRows) {
  const Graph graph = build_graph(3, [](const auto& take) {
    take({});
    take({std::vector{2, 1}, std::vector{0, 0}, std::vector{1.F, 2.F},
          std::vector{1.F, 2.F, 5.F, 6.F}});
    take({std::vector{1, 0}, std::vector{0, 2}, std::vector{3.F, 4.F},
          std::vector{5.F, -6.F, 7.F, 8.F}});
  });
  const std::vector<AttributedEdge> expected = {
      {0, 1, {5, -6}, 3}, {0, 1, {5, 6}, 2}, {0, 2, {1, 2}, 1}, {2, 0, {7, 8}, 4}};
  EXPECT_EQ(attributed_edges(graph), expected);
}

TEST(Attributes, MustHaveOneWidthInAllChunks) {
  const std::vector<NodeId> ends = {0, 1};
  const auto building = [&](size_t first, size_t second) {
    return [&, first, second] {
      build_graph(2, [&](const auto& take) {
        for (const size_t count : {first, second})
          take({ends, ends, {}, std::vector<float>(count)});
      });
    };
  };
  EXPECT_THAT(building(4, 2), Refuses("2 attribute values for 2 edges with 2 each"));
  EXPECT_THAT(building(0, 2), Refuses("with 0 each"));
  EXPECT_THAT(building(3, 3), Refuses("3 attribute values"));
}

TEST(Attributes, KeepEdgesApartWhenTheGraphIsMadeUndirected) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const Graph listed = crowded_graph(seed);
    EXPECT_TRUE(std::ranges::is_sorted(attributed_edges(listed)));
    const Graph graph = to_undirected(listed);
    EXPECT_EQ(attributed_edges(graph), both_ways_once(attributed_edges(listed)));
    EXPECT_TRUE(is_mirrored(graph));
    EXPECT_EQ(attributed_edges(to_undirected(graph)), attributed_edges(graph));

    EXPECT_FALSE(is_simple(graph));
    const Graph simple = to_simple(graph);
    EXPECT_TRUE(is_simple(simple));
    EXPECT_EQ(simple.attribute_width(), 0);
    EXPECT_TRUE(std::ranges::equal(simple.sources(), to_simple(listed).sources()));
  }
}

TEST(Attributes, ThatDifferByDirectionAreNotTakenForMirrored) {
  const Graph listed({0, 1, 2}, {1, 0}, {}, {1, {3, 4}});
  EXPECT_TRUE(listed.symmetric());
  EXPECT_FALSE(is_mirrored(listed));
  EXPECT_EQ(to_undirected(listed).attributes().values, (std::vector<float>{3, 4, 3, 4}));
  EXPECT_TRUE(is_mirrored(Graph({0, 1, 2}, {1, 0}, {}, {1, {0.F, -0.F}})));
}

void append_batch_edges(const BatchNodes& batch, const Adjacency& adjacency,
                        std::vector<AttributedEdge>& edges) {
  const auto& [width, values] = adjacency.attributes;
  ASSERT_EQ(std::ssize(values),
            width * (adjacency.inner.num_entries() + adjacency.outer.num_entries()));
  auto row = values.begin();
  for (size_t own = 0; own < batch.own.size(); ++own) {
    for (const auto& [block, nodes] :
         {std::pair(&adjacency.inner, &batch.own), {&adjacency.outer, &batch.halo}}) {
      for (EdgeId at = block->offsets[own]; at < block->offsets[own + 1]; ++at, row += width) {
        edges.push_back({batch.own[own], (*nodes)[block->columns[at]],
                         std::vector(row, row + width), block->values[at]});
      }
    }
  }
}

TEST(Attributes, ReachEveryBatchAndAreZeroOnAddedLoops) {
  // Large enough for a batch to have several pieces.
  const auto graph = std::make_shared<const Graph>(with_test_attributes(
      random_graph(3, {.nodes = 5000, .edges = 15'000, .directed = true, .weighted = true}), 3));
  const ClusterBatches plan(*graph, random_clusters(3, 5000, 300), {.batch_size = 12});
  for (const bool loops : {false, true}) {
    std::vector<AttributedEdge> expected = attributed_edges(*graph);
    for (NodeId node = 0; loops && node < graph->num_nodes(); ++node) {
      if (std::ranges::count(graph->neighbors(node), node) > 0) continue;
      expected.push_back({node, node, {0, 0, 0}, 1});
    }
    AdjacencyBuilder builder(graph, {.self_loops = loops, .attributes = true});
    std::vector<AttributedEdge> found;
    for (const ClusterBatches::Group& group : plan.groups(0)) {
      const BatchNodes batch = plan.nodes(group);
      append_batch_edges(batch, builder.build(batch), found);
      EXPECT_EQ(AdjacencyBuilder(graph, {}).build(batch).attributes.width, 0);
    }
    std::ranges::sort(expected);
    std::ranges::sort(found);
    EXPECT_TRUE(found == expected);
  }
}

}  // namespace
}  // namespace hindsight::test
