#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <hindsight/io/input_file.h>
#include <hindsight/io/stored/manifest.h>
#include <hindsight/io/text/edge_files.h>
#include <hindsight/io/text/node_files.h>
#include <hindsight/io/text/text_graph.h>

namespace hindsight::text {
namespace {

void add_listed_edges(EdgeSpool listed, std::shared_ptr<const Numbering> numbering,
                      GraphSource& graph) {
  graph.listed_edges = listed.size();
  graph.weighted = listed.weighted() && graph.listed_edges > 0;
  graph.attribute_width = listed.attribute_width();
  graph.held_bytes += listed.held_bytes() + numbering->held_bytes();
  graph.edges = [spool = std::make_shared<const EdgeSpool>(std::move(listed)),
                 numbering = std::move(numbering)](const TakeEdges& take) {
    std::vector<NodeId> sources;
    std::vector<NodeId> targets;
    spool->stream([&](const EdgeChunk& edges) {
      sources.resize(edges.sources.size());
      targets.resize(edges.targets.size());
      std::ranges::transform(edges.sources, sources.begin(), std::cref(*numbering));
      std::ranges::transform(edges.targets, targets.begin(), std::cref(*numbering));
      take({sources, targets, edges.weights, edges.attributes});
    });
  };
}

void report_unlabeled(const GraphSource& graph, const std::string& file, const Reporter& reporter) {
  const Labels& labels = graph.labels;
  const int64_t count = std::ranges::count(labels.values, Labels::kUnlabeled);
  if (count == 0) return;
  reporter.notice(
      fmt::format("{}: unlabelled nodes: {} of {}", file, count / labels.width(), graph.num_nodes));
}

void report_missing_id_features(const GraphSource& graph, const Reporter& reporter) {
  const std::vector<int64_t>& ids = graph.id_features.values;
  const int64_t count = std::ranges::count(ids, IdFeatures::kMissing);
  if (count == 0) return;
  reporter.notice(
      fmt::format("{}: id features that are absent or negative, and so missing: {} of {}",
                  graph.name, count, ids.size()));
}

struct ReadFiles {
  IdDictionary ids;
  NodeFiles nodes;
  ListedEdges edges;
};

ReadFiles read_files(const GraphFiles& files, IdDictionary ids, const LoadOptions& options) {
  NodeFiles nodes = read_node_files(files, ids, options);
  ListedEdges edges = is_matrix_market(files.edges)
                          ? read_matrix_market(files.edges, options)
                          : read_edge_list(files.edges, nodes.nodes, ids, options);
  return {std::move(ids), std::move(nodes), std::move(edges)};
}

bool has_decimals(std::string_view id) {
  return id.find_first_of(".,") != std::string_view::npos && is_number(id);
}

// Beside an id such as 1.5, 1.0 is no integer that was saved as a float.
ReadFiles read_files_as_spelt(const GraphFiles& files, const LoadOptions& options) {
  {
    ReadFiles read = read_files(files, IdDictionary(), options);
    if (read.ids.respelling().empty() || !read.ids.find_word(has_decimals)) return read;
  }
  LoadOptions again = options;
  again.reporter.on_notice = nullptr;
  return read_files(files, IdDictionary(/*exact=*/true), again);
}

void report_doubtful_ids(const IdDictionary& ids, const std::string& file,
                         const Reporter& reporter) {
  if (!ids.respelling().empty()) {
    reporter.notice(fmt::format("{}: ids that were saved as floats count as integers: {}", file,
                                ids.respelling()));
  }
  if (const auto marker = ids.find_word(is_missing)) {
    reporter.notice(fmt::format(
        "warning: {}: '{}' is read as a node; if it stands for a missing value, remove its rows",
        file, *marker));
  }
}

}  // namespace

GraphSource read_text_graph(const GraphFiles& files, const LoadOptions& options) {
  auto [ids, read, listed] = read_files_as_spelt(files, options);
  report_doubtful_ids(ids, files.edges.name, options.reporter);
  if (listed.edges.size() == 0) {
    options.reporter.notice(fmt::format("warning: {} lists no edges", files.edges.name));
  }
  const int64_t unknown = read.nodes.size() > 0 ? listed.nodes.count_outside(read.nodes) : 0;
  read.nodes.insert(listed.nodes);
  compare_ids(read, files.edges.name, listed.nodes, ids, options);
  const auto numbering =
      std::make_shared<const Numbering>(ids, std::move(read.nodes), options.reporter);
  ids = IdDictionary();

  GraphSource graph{.name = files.edges.name,
                    .num_nodes = numbering->size(),
                    .unknown_nodes = unknown,
                    .column_names = std::move(listed.names),
                    .node_names = numbering->names(),
                    .stamp = fmt::format("{} nodes", numbering->size())};
  // Which columns of the edges are read may depend on a training graph's.
  for (const auto& [key, names] : graph.column_names) {
    for (const std::string& name : names) graph.stamp += fmt::format(", {} {}", key, name);
  }
  if (graph.node_names) {
    warn_of_odd_names(*graph.node_names, graph.name, "ids", options.reporter);
    graph.stamp += ", named " + hash_text(graph.node_names->text());
    graph.held_bytes += graph.node_names->held_bytes();
  }
  add_listed_edges(std::move(listed.edges), numbering, graph);
  if (read.sparse) add_sparse_features(*read.sparse, *numbering, options, graph);
  for (NodeTable& table : read.tables) {
    for (const size_t column : table.columns.features) graph.stamp += fmt::format(" {}", column);
    add_node_table(std::move(table), *numbering, graph);
  }
  report_unlabeled(graph, (files.labels ? files.labels : files.features).name, options.reporter);
  report_missing_id_features(graph, options.reporter);
  return graph;
}

}  // namespace hindsight::text
