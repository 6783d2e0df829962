#include <algorithm>
#include <utility>

#include <hindsight/io/input_file.h>
#include <hindsight/io/text/node_files.h>

namespace hindsight::text {
namespace {

void refuse_unused_options(const NodeFiles& read, const LoadOptions& options) {
  const TableOptions& given = options.tables;
  if (read.sparse && !given.feature_columns.empty()) {
    throw InputError("{} holds sparse features, which --feature-columns cannot choose from",
                     read.sparse->file);
  }
  const bool labels = !given.label_column.empty() || !given.split_column.empty();
  const bool features = !given.feature_columns.empty() || !given.id_features.empty();
  if (read.tables.empty() && ((labels && options.read_labels) || features)) {
    throw InputError(
        "columns are named, but there is no node table; pass --features or --labels, or for a "
        "separate graph, name a folder that holds its tables");
  }
}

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

}  // namespace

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

void compare_ids(const NodeFiles& read, const std::string& edge_file, const IdSet& in_edges,
                 const IdDictionary& ids, const LoadOptions& options) {
  IdComparison{edge_file, in_edges, read.nodes, ids, options}.check(read);
}

}  // namespace hindsight::text
