#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <hindsight/io/input_file.h>
#include <hindsight/io/stored/manifest.h>
#include <hindsight/io/text/edge_files.h>
#include <hindsight/io/text/node_table.h>
#include <hindsight/io/text/sparse_features.h>
#include <hindsight/io/text/text_graph.h>

namespace hindsight::text {
namespace {

struct NodeFiles {
  std::optional<ListedFeatures> sparse;
  std::vector<NodeTable> tables;
  IdSet nodes;
};

void refuse_unused_options(const NodeFiles& read, const LoadOptions& options) {
  const TableOptions& given = options.tables;
  if (read.sparse && !given.feature_columns.empty()) {
    throw InputError("{} holds sparse features, which --feature-columns cannot choose from",
                     read.sparse->file);
  }
  const bool labels = !given.label_column.empty() || !given.split_column.empty();
  const bool features = !given.feature_columns.empty() || !given.id_features.empty();
  if (read.tables.empty() && ((labels && options.read_labels) || features)) {
    throw InputError("columns are named, but there is no node table; pass --features or --labels");
  }
}

NodeFiles read_node_files(const GraphFiles& files, IdDictionary& ids, const LoadOptions& options) {
  NodeFiles read;
  std::optional<Layout> features;
  std::optional<Layout> labels;
  if (files.features && is_json(files.features)) {
    read.sparse = read_json_features(files.features, ids, options);
  } else if (files.features) {
    features = find_node_layout(files.features, options.tables, options.reporter);
    if (holds_triples(*features, options.tables)) {
      read.sparse = read_feature_triples(*features, ids, options);
      features.reset();
    }
  }
  if (files.labels && is_json(files.labels)) {
    throw InputError("{} is JSON; save the labels as a table of id,label", files.labels.name);
  }
  if (files.labels) labels = find_node_layout(files.labels, options.tables, options.reporter);
  for (NodeColumns& table : choose_node_columns(std::move(features), std::move(labels), options)) {
    read.tables.push_back(read_node_table(std::move(table), ids, options));
    read.nodes.insert(read.tables.back().nodes);
  }
  if (read.sparse) read.nodes.insert(read.sparse->nodes);
  refuse_unused_options(read, options);
  return read;
}

// Holds the ids of the node files against those of the edges, and says how they differ.
struct IdComparison {
  const std::string& edge_file;
  const IdSet& in_edges;
  const IdSet& all;
  const IdDictionary& ids;
  const LoadOptions& options;

  std::string first_outside(const IdSet& some, const IdSet& others) const {
    return printable(ids.text(some.first_outside(others).value_or(0)));
  }

  void require_overlap(const std::string& file, const IdSet& nodes, bool chosen) const {
    const int64_t shared = nodes.size() - nodes.count_outside(in_edges);
    const int64_t fewer = std::min(nodes.size(), in_edges.size());
    if (2 * shared >= fewer || (chosen && shared > 0)) return;
    throw InputError(
        "{} and {} share only {} ids: the first has '{}' and the second '{}'; if the ids are in "
        "another column, pass --id-column, or --id-column none if the rows are the nodes 0, 1, 2",
        file, edge_file, shared, first_outside(nodes, in_edges), first_outside(in_edges, nodes));
  }

  void report_missing_rows(const std::string& file, const IdSet& nodes) const {
    const int64_t missing = all.count_outside(nodes);
    if (missing == 0) return;
    options.reporter.notice(
        fmt::format("{}: unknown nodes, whose features are left zero: {}, such as '{}'", file,
                    missing, first_outside(all, nodes)));
  }

  // A header that is read as a row adds the node 0, or without ids a last node.
  void check_counting_first_row(const NodeTable& table, const NodeFiles& read) const {
    const IdCode added = table.columns.id ? table.rows.front() : table.rows.back();
    const auto confirms = [&](const NodeTable& other) {
      return !other.columns.layout.first_row_counts && other.nodes.contains(added);
    };
    if (in_edges.contains(added) || std::ranges::any_of(read.tables, confirms) ||
        (read.sparse && read.sparse->nodes.contains(added))) {
      return;
    }
    refuse_doubtful_header(table.columns.layout, kNodeHeaderFlag,
                           fmt::format("no other file has node '{}'", printable(ids.text(added))));
  }

  void check(const NodeTable& table) const {
    const Layout& layout = table.columns.layout;
    if (layout.first_row_in_doubt && (!table.columns.id || !in_edges.contains(table.rows[0]))) {
      refuse_doubtful_header(layout, kNodeHeaderFlag);
    }
    if (!table.columns.id && in_edges.count_outside(table.nodes) > 0) {
      throw InputError(
          "{} has no ids, so its rows are the nodes 0 to {}, but {} names node '{}'; if the ids "
          "are 1-based or text, add a column of them",
          layout.file.name, table.rows.size() - 1, edge_file, first_outside(in_edges, table.nodes));
    }
    require_overlap(layout.file.name, table.nodes, !options.tables.id_column.empty());
    if (!table.columns.features.empty()) report_missing_rows(layout.file.name, table.nodes);
  }

  void check(const NodeFiles& read) const {
    for (const NodeTable& table : read.tables) {
      if (table.columns.layout.first_row_counts) check_counting_first_row(table, read);
      check(table);
    }
    if (read.sparse) {
      require_overlap(read.sparse->file, read.sparse->nodes, true);
      report_missing_rows(read.sparse->file, read.sparse->nodes);
    }
    if (const int64_t apart = all.count_outside(in_edges); apart > 0) {
      options.reporter.notice(fmt::format("{}: nodes that no edge names: {}, such as '{}'",
                                          edge_file, apart, first_outside(all, in_edges)));
    }
  }
};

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

void report_unlabelled(const GraphSource& graph, const std::string& file,
                       const Reporter& reporter) {
  const Labels& labels = graph.labels;
  const int64_t count = std::ranges::count(labels.values, Labels::kUnlabelled);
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
  IdComparison{files.edges.name, listed.nodes, read.nodes, ids, options}.check(read);
  const auto numbering =
      std::make_shared<const Numbering>(ids, std::move(read.nodes), options.reporter);
  ids = IdDictionary();

  GraphSource graph{.name = files.edges.name,
                    .num_nodes = numbering->size(),
                    .unknown_nodes = unknown,
                    .column_names = std::move(listed.names),
                    .node_names = numbering->names(),
                    .stamp = fmt::format("{} nodes", numbering->size())};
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
  report_unlabelled(graph, (files.labels ? files.labels : files.features).name, options.reporter);
  report_missing_id_features(graph, options.reporter);
  return graph;
}

}  // namespace hindsight::text
