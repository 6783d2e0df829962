#include <cmath>
#include <iterator>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array_fields.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/arrays/attributes.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/layouts/csv_array.h>
#include <hindsight/io/layouts/file_tree.h>
#include <hindsight/io/source/data_rules.h>

namespace hindsight::layouts {
namespace {

constexpr const char* kOgbEdges = "raw/edge.csv.gz";
constexpr const char* kOgbEdgeFeatures = "raw/edge-feat.csv.gz";
constexpr const char* kOgbFeatures = "raw/node-feat.csv.gz";
constexpr const char* kOgbNodeCount = "raw/num-node-list.csv.gz";
constexpr const char* kOgbEdgeCount = "raw/num-edge-list.csv.gz";
constexpr const char* kOgbLabels = "raw/node-label.csv.gz";
constexpr const char* kOgbArrays = "raw/data.npz";
constexpr const char* kOgbLabelArrays = "raw/node-label.npz";

std::optional<FileTree> find_ogb(const std::filesystem::path& path) {
  return FileTree::holding(path, {kOgbEdges, kOgbArrays});
}

template <typename T>
Array open_ogb_csv(const FileTree& tree, const std::string& file, const Reporter& reporter,
                   std::optional<int64_t> rows = {}) {
  return open_csv_array<T>([tree, file] { return tree.stream(file); }, reporter, rows);
}

int64_t read_only_count(const Array& list) {
  if (list.size() != 1) {
    throw InputError("{} lists {} graphs; only OGB's node datasets, of one graph, are read",
                     list.name(), list.size());
  }
  const double count = list.read_all().front();
  if (count >= 0 && count < 1e18 && count == std::floor(count)) return static_cast<int64_t>(count);
  throw InputError("{} holds {}, which is no count; download it again", list.name(), count);
}

void read_ogb_tables(const FileTree& tree, const LoadOptions& options, GraphSource& graph) {
  const Reporter& reporter = options.reporter;
  graph.num_nodes =
      checked_node_count(read_only_count(open_ogb_csv<int64_t>(tree, kOgbNodeCount, reporter)));
  graph.listed_edges = read_only_count(open_ogb_csv<int64_t>(tree, kOgbEdgeCount, reporter));
  const Array edges = open_ogb_csv<int64_t>(tree, kOgbEdges, reporter, graph.listed_edges);
  graph.edges = stream_edge_rows(edges, {}, graph.num_nodes);
  if (tree.has(kOgbEdgeFeatures)) {
    set_edge_attributes(graph,
                        open_ogb_csv<float>(tree, kOgbEdgeFeatures, reporter, graph.listed_edges));
  }
  if (tree.has(kOgbFeatures)) {
    set_features(graph, open_ogb_csv<float>(tree, kOgbFeatures, reporter, graph.num_nodes),
                 options);
  }
  if (options.read_labels && tree.has(kOgbLabels)) {
    set_labels(graph, open_ogb_csv<float>(tree, kOgbLabels, reporter), options);
  }
}

void read_ogb_arrays(const FileTree& tree, const LoadOptions& options, GraphSource& graph) {
  ArraySet arrays = tree.npz(kOgbArrays, options.reporter);
  graph.num_nodes = checked_node_count(read_only_count(arrays.require("num_nodes_list")));
  set_edges(graph, arrays.require("edge_index"));
  if (const int64_t count = read_only_count(arrays.require("num_edges_list"));
      count != graph.listed_edges) {
    throw InputError("{} has {} edges, but declares {}; download it again", arrays.name(),
                     graph.listed_edges, count);
  }
  if (const auto attributes = arrays.take({"edge_feat"})) set_edge_attributes(graph, *attributes);
  if (const std::optional<Array> x = arrays.take({"node_feat"})) set_features(graph, *x, options);
  if (options.read_labels && tree.has(kOgbLabelArrays)) {
    set_labels(graph, tree.npz(kOgbLabelArrays, options.reporter).require("node_label"), options);
  }
}

// Several folders in split/ are numbered in the order of their names.
Splits read_ogb_splits(const FileTree& tree, NodeId num_nodes, const LoadOptions& options) {
  const std::set<std::string> names = tree.folders_in("split");
  const int64_t split = chosen_split(tree.name(), std::max<int64_t>(std::ssize(names), 1), options);
  if (names.empty()) return {};
  const std::string folder = "split/" + *std::next(names.begin(), split);
  if (names.size() > 1) {
    options.reporter.notice(fmt::format("{}: that is {}", tree.name(), printable(folder)));
  }
  const auto read = [&](const std::string& part) {
    const Array ids =
        open_ogb_csv<int64_t>(tree, folder + "/" + part + ".csv.gz", options.reporter);
    return read_node_set(ids, num_nodes, options.reporter);
  };
  return {.train = read("train"), .val = read("valid"), .test = read("test")};
}

Source read_ogb(const std::filesystem::path& path, const LoadOptions& options) {
  const FileTree tree = found_tree(find_ogb(path), path);
  const bool binary = tree.has(kOgbArrays);
  Source source = binary ? tree.start_source("ogb", {kOgbArrays})
                         : tree.start_source("ogb", {kOgbEdges, kOgbEdgeFeatures, kOgbFeatures,
                                                     kOgbNodeCount, kOgbEdgeCount});
  GraphSource& graph = source.graph;
  (binary ? read_ogb_arrays : read_ogb_tables)(tree, options, graph);
  if (graph.feature_width == 0 && graph.labels.values.empty() &&
      graph.num_nodes > most_plausible_nodes(graph.listed_edges)) {
    throw InputError("{} declares {} nodes, but has only {} edges and nothing else of them",
                     graph.name, graph.num_nodes, graph.listed_edges);
  }
  // OGB's one node dataset with several labels, ogbn-proteins, is scored by ROC AUC.
  graph.labels.ranked = graph.labels.multi_label && DataRules(options).follows_ogb;
  if (options.read_labels) graph.splits = read_ogb_splits(tree, graph.num_nodes, options);
  return source;
}

}  // namespace
}  // namespace hindsight::layouts

hindsight::Format hindsight::ogb_format() {
  return {.description = "an OGB node dataset",
          .recognizes = [](const auto& path) { return layouts::find_ogb(path).has_value(); },
          .read = layouts::read_ogb};
}
