#pragma once

#include <hindsight/io/stored/graph_source.h>
#include <hindsight/tests/io/layouts/fixtures.h>

namespace hindsight::test {

inline std::string npy_of(const std::vector<int64_t>& values, std::vector<int64_t> shape = {}) {
  if (shape.empty()) shape = {std::ssize(values)};
  return npy_header({"<i8", shape}) + bytes_of(values);
}

/// Checks that the streams give what was loaded, twice over, and as much as they declare.
inline void expect_streams_give(const GraphSource& source, const Dataset& data) {
  const Graph listed = build_graph(source.num_nodes, source.edges);
  EXPECT_EQ(listed.num_edges(), source.listed_edges);
  const Graph graph = source.directed ? listed : to_undirected(listed);
  EXPECT_TRUE(std::ranges::equal(graph.offsets(), data.graph.offsets()));
  EXPECT_TRUE(std::ranges::equal(graph.sources(), data.graph.sources()));
  EXPECT_EQ(source.attribute_width, data.graph.attribute_width());
  EXPECT_EQ(graph.attributes().values, data.graph.attributes().values);
  EXPECT_EQ(source.id_features.values, data.id_features.values);
  EXPECT_EQ(source.labels.values, data.labels.values);
  EXPECT_EQ(source.splits.train, data.splits.train);
  EXPECT_EQ(source.feature_entries.value_or(source.num_nodes * source.feature_width),
            std::ssize(data.features.values));
  int64_t equal_rows = 0;
  std::vector<float> row(source.feature_width);
  source.features([&](std::span<const NodeId> nodes, const Features& rows) {
    for (NodeId i = 0; i < std::ssize(nodes); ++i) {
      copy_row(rows, i, row);
      equal_rows += row == row_of(data, nodes[i]) ? 1 : 0;
    }
  });
  EXPECT_EQ(equal_rows, source.feature_width > 0 ? data.num_nodes() : 0);
}

/// Loads a source with its edges as listed, and checks that open_source agrees.
inline Dataset load_both_ways(const std::filesystem::path& path, LoadOptions options = {}) {
  options.directed = true;
  Dataset data = load_dataset(path, options);
  const GraphSource source = open_source(path, options);
  expect_streams_give(source, data);
  if (data.val_data) expect_streams_give(*source.val_data, *data.val_data);
  if (data.test_data) expect_streams_give(*source.test_data, *data.test_data);
  return data;
}

inline auto load_of(const std::filesystem::path& path, const LoadOptions& options = {}) {
  return [path, options] { load_dataset(path, options); };
}

/// The graph of make_fixtures.py.
inline Dataset six_nodes() {
  return {
      .graph = build_graph(6, EdgeChunk{.sources = std::vector{0, 1, 2, 3, 4},
                                        .targets = std::vector{1, 2, 2, 0, 3}}),
      .features = {.width = 3, .values = {1, 0, 0.5, 0, 2, 0, 0, 0, 0, -1, 0, 3, 1, 1, 0, 0, 0, 1}},
      .labels = {.num_classes = 3, .values = {0, 1, 2, 1, 0, 2}},
      .splits = {.train = {0, 1, 2}, .val = {3}, .test = {4}}};
}

}  // namespace hindsight::test
