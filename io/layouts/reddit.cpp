#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/layouts/file_tree.h>
#include <hindsight/io/layouts/sparse_arrays.h>

namespace hindsight::layouts {
namespace {

constexpr const char* kRedditData = "reddit_data.npz";
constexpr const char* kRedditGraph = "reddit_graph.npz";

std::optional<FileTree> find_reddit(const std::filesystem::path& path) {
  return FileTree::holding(path, {kRedditData, kRedditGraph});
}

Splits read_node_types(const Array& types, NodeId num_nodes) {
  require_row_per_node(types, num_nodes);
  Splits splits;
  types.for_each_block([&](int64_t first, std::span<const double> block) {
    auto node = static_cast<NodeId>(first);
    for (const double type : block) {
      if (types.columns() != 1 || (type != 0 && type != 1 && type != 2 && type != 3)) {
        throw InputError(
            "{} gives node {} the type {}; give each node one of 1 for training, 2 "
            "for validation, 3 for testing and 0 for none",
            types.name(), node, type);
      }
      if (type == 1) splits.train.push_back(node);
      if (type == 2) splits.val.push_back(node);
      if (type == 3) splits.test.push_back(node);
      ++node;
    }
  });
  return splits;
}

Source read_reddit(const std::filesystem::path& path, const LoadOptions& options) {
  const FileTree tree = found_tree(find_reddit(path), path);
  Source source = tree.start_source("reddit", {kRedditData, kRedditGraph});
  GraphSource& graph = source.graph;
  ArraySet nodes = tree.npz(kRedditData, options.reporter);
  ArraySet matrix = tree.npz(kRedditGraph, options.reporter);
  const Array x = nodes.require("feature");
  graph.num_nodes = count_rows(x);
  set_features(graph, x, options);
  set_sparse_edges(graph, matrix);
  if (!options.read_labels) return source;
  chosen_split(graph.name, 1, options);
  set_labels(graph, nodes.require("label"), options);
  graph.splits = read_node_types(nodes.require("node_types"), graph.num_nodes);
  return source;
}

}  // namespace
}  // namespace hindsight::layouts

hindsight::Format hindsight::reddit_format() {
  return {.description = "Reddit's reddit_data.npz and reddit_graph.npz",
          .recognizes = [](const auto& path) { return layouts::find_reddit(path).has_value(); },
          .read = layouts::read_reddit};
}
