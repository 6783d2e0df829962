#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array_fields.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/arrays/array_labels.h>
#include <hindsight/io/layouts/file_tree.h>
#include <hindsight/io/layouts/sparse_arrays.h>
#include <hindsight/io/text/json_scalars.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::layouts {
namespace {

constexpr const char* kSaintGraph = "adj_full.npz";

std::optional<FileTree> find_graphsaint(const std::filesystem::path& path) {
  return FileTree::holding(path, {kSaintGraph});
}

// The rows of class_map.json in the order of the file, so that no more is allocated than it holds.
struct ClassMap {
  std::vector<float> values;
  std::vector<NodeId> row_of;  // Each node's, or -1.
  NodeId rows = 0;
  int64_t width = 0;  // The first row's.
};

ClassMap parse_class_map(ByteStream& stream, NodeId num_nodes, const Reporter& reporter) {
  constexpr double kLargestExactFloat = 1 << 24;
  const std::string& name = stream.name();
  ClassMap map{.row_of = std::vector<NodeId>(num_nodes, -1)};
  NodeId node = 0;
  int64_t entry = -1;
  const auto end_row = [&] {
    if (map.rows == 1) map.width = std::ssize(map.values);
    if (std::ssize(map.values) == map.rows * map.width) return;
    throw InputError("{}: the first node has {} labels, but node {} does not; they must agree",
                     name, map.width, node);
  };
  text::for_each_json_scalar(stream, reporter, [&](text::JsonPath path, double value, auto) {
    if (path.empty() || path.size() > 2 || path[0].in_list ||
        (path.size() == 2 && !path[1].in_list)) {
      throw InputError("{} must map each node's id to a class, or to a list of 0 and 1", name);
    }
    if (std::exchange(entry, path[0].index) != path[0].index) {
      end_row();
      node = to_node_id(text::parse_double(path[0].key).value_or(NAN), num_nodes, name);
      if (map.row_of[node] >= 0) throw InputError("{} lists node {} twice", name, node);
      map.row_of[node] = map.rows++;
    }
    if (value != std::floor(value) || std::abs(value) > kLargestExactFloat) {
      throw InputError("{} gives node {} the label {}; number the classes 0, 1, 2 and so on", name,
                       node, value);
    }
    map.values.push_back(static_cast<float>(value));
  });
  end_row();
  if (const auto missing = std::ranges::find(map.row_of, -1); missing != map.row_of.end()) {
    throw InputError("{} lacks node {}; list every node, with -1 for no label", name,
                     missing - map.row_of.begin());
  }
  return map;
}

Labels read_class_map(ByteStream& stream, NodeId num_nodes, const LoadOptions& options) {
  // A label takes two bytes of the file or more, and is held three times while they are read.
  require_room_for(stream.name(), 6 * stream.stored_size(), options);
  const ClassMap map = parse_class_map(stream, num_nodes, options.reporter);
  const int64_t row_bytes = map.width * int64_t{sizeof(float)};
  const Array in_node_order(stream.name(), {.dtype = "=f4", .shape = {num_nodes, map.width}},
                            num_nodes * row_bytes, [&](int64_t offset, std::span<std::byte> out) {
                              for (int64_t at = 0; at < std::ssize(out); at += row_bytes) {
                                const NodeId row = map.row_of[(offset + at) / row_bytes];
                                std::memcpy(&out[at], &map.values[row * map.width], row_bytes);
                              }
                            });
  return read_labels(in_node_order, options);
}

Splits read_roles(ByteStream& stream, NodeId num_nodes, const Reporter& reporter) {
  Splits splits;
  text::for_each_json_scalar(stream, reporter, [&](text::JsonPath path, double value, auto) {
    const std::string_view role = path.size() == 2 ? path[0].key : std::string_view();
    if ((role != "tr" && role != "va" && role != "te") || !path[1].in_list) {
      throw InputError("{} must hold lists of node ids under tr, va and te, and nothing else",
                       stream.name());
    }
    const NodeId node = to_node_id(value, num_nodes, stream.name());
    if (role == "tr") splits.train.push_back(node);
    if (role == "va") splits.val.push_back(node);
    if (role == "te") splits.test.push_back(node);
  });
  return splits;
}

Source read_graphsaint(const std::filesystem::path& path, const LoadOptions& options) {
  const Reporter& reporter = options.reporter;
  const FileTree tree = found_tree(find_graphsaint(path), path);
  Source source = tree.start_source("graphsaint", {kSaintGraph, "feats.npy"});
  GraphSource& graph = source.graph;
  const Array x = tree.npy("feats.npy", reporter);
  graph.num_nodes = count_rows(x);
  set_features(graph, x, options);
  ArraySet matrix = tree.npz(kSaintGraph, reporter);
  set_sparse_edges(graph, matrix);
  if (!options.read_labels) return source;
  chosen_split(graph.name, 1, options);
  graph.labels = read_class_map(*tree.stream("class_map.json"), graph.num_nodes, options);
  graph.splits = read_roles(*tree.stream("role.json"), graph.num_nodes, reporter);
  return source;
}

}  // namespace
}  // namespace hindsight::layouts

hindsight::Format hindsight::graphsaint_format() {
  return {.description = "a GraphSAINT folder with adj_full.npz",
          .recognizes = [](const auto& path) { return layouts::find_graphsaint(path).has_value(); },
          .read = layouts::read_graphsaint};
}
