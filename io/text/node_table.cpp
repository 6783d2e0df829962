#include <algorithm>
#include <utility>

#include <hindsight/io/input_file.h>
#include <hindsight/io/stored/pieces.h>
#include <hindsight/io/text/node_table.h>

namespace hindsight::text {
namespace {

SplitName read_split_name(const Table& table, size_t column) {
  const std::string_view cell = table.cell(column);
  if (is_one_of(cell, {"train", "training"})) return SplitName::kTrain;
  if (is_one_of(cell, {"val", "valid", "validation", "dev"})) return SplitName::kVal;
  if (is_one_of(cell, {"test", "testing"})) return SplitName::kTest;
  if (is_missing(cell) || same_word(cell, "none")) return SplitName::kNone;
  table.refuse("the split is '{}'; write train, val or test, or leave it empty", printable(cell));
}

IdCode read_row_id(const Table& table, const NodeTable& so_far, IdDictionary& ids) {
  if (so_far.columns.id) return table.id(*so_far.columns.id, ids);
  if (table.last_empty_row() > 0) {
    throw InputError(
        "{}, line {}: the row is empty, and without ids it may be a node or not; remove it, or "
        "write NA for a node without a label",
        so_far.columns.layout.file.name, table.last_empty_row());
  }
  return ids.add(std::to_string(so_far.rows.size()));
}

float read_feature(Table& table, const NodeColumns& columns, size_t column) {
  if (const std::optional<float> value = table.number(column)) return *value;
  table.refuse(
      "{} has '{}' in column {}; replace it with a finite number, or leave the column out of "
      "--feature-columns",
      columns.id ? fmt::format("node '{}'", printable(table.cell(*columns.id))) : "the node",
      printable(table.cell(column)), columns.layout.title(column));
}

// The features of a table, whose rows are the first of `nodes`. The other nodes have none.
struct TableFeatures {
  NodeColumns columns;
  std::vector<NodeId> nodes;
  int64_t rows = 0;

  void stream(const TakeFeatures& take) const {
    Table table(columns.layout, {});
    Features piece{.width = std::ssize(columns.features)};
    for (NodeRange range; range.end < std::ssize(nodes);) {
      range = next_dense_piece(static_cast<NodeId>(nodes.size()), piece.width, range.end);
      piece.values.clear();
      for (NodeId row = range.begin; row < std::min<int64_t>(range.end, rows); ++row) {
        if (!table.next()) table.refuse("the file changed while it was being read; try again");
        for (const size_t column : columns.features) {
          piece.values.push_back(read_feature(table, columns, column));
        }
      }
      piece.values.resize(range.size() * piece.width);
      take(std::span(nodes).subspan(range.begin, range.size()), piece);
    }
  }
};

void add_table_features(NodeColumns columns, std::vector<NodeId> nodes, GraphSource& graph) {
  const int64_t rows = std::ssize(nodes);
  std::vector<bool> listed(graph.num_nodes);
  for (const NodeId node : nodes) listed[node] = true;
  nodes.reserve(graph.num_nodes);
  for (NodeId node = 0; node < graph.num_nodes; ++node) {
    if (!listed[node]) nodes.push_back(node);
  }
  graph.feature_width = std::ssize(columns.features);
  columns.layout.add_names(graph.column_names, "feature-columns", columns.features);
  graph.held_bytes += int64_t{sizeof(NodeId)} * graph.num_nodes;
  const auto features = std::make_shared<const TableFeatures>(
      TableFeatures{std::move(columns), std::move(nodes), rows});
  graph.features = [features](const TakeFeatures& take) { features->stream(take); };
}

template <typename T>
std::vector<T> rows_by_node(const std::vector<T>& rows, std::span<const NodeId> nodes,
                            NodeId num_nodes, T missing) {
  if (rows.empty()) return {};
  const int64_t width = std::ssize(rows) / std::ssize(nodes);
  std::vector<T> values(num_nodes * width, missing);
  for (int64_t row = 0; row < std::ssize(nodes); ++row) {
    std::copy_n(&rows[row * width], width, &values[nodes[row] * width]);
  }
  return values;
}

[[noreturn]] void refuse_repeated_node(const Table& table, const Layout& layout,
                                       const std::string& id) {
  if (layout.first_row_counts && id == "0") {
    refuse_doubtful_header(layout, kNodeHeaderFlag, "node '0' has a later row too");
  }
  table.refuse(
      "node '{}' has an earlier row too; keep one, or pass --id-column, or for rows of "
      "node,feature,value --feature-triples",
      printable(id));
}

void add_to_splits(std::span<const SplitName> names, std::span<const NodeId> nodes,
                   Splits& splits) {
  for (size_t row = 0; row < names.size(); ++row) {
    if (names[row] == SplitName::kTrain) splits.train.push_back(nodes[row]);
    if (names[row] == SplitName::kVal) splits.val.push_back(nodes[row]);
    if (names[row] == SplitName::kTest) splits.test.push_back(nodes[row]);
  }
}

}  // namespace

NodeTable read_node_table(NodeColumns columns, IdDictionary& ids, const LoadOptions& options) {
  NodeTable read{.columns = std::move(columns)};
  read.id_features.width = std::ssize(read.columns.id_features);
  const std::optional<size_t>& split = read.columns.split;
  LabelReader labels(read.columns.layout,
                     options.read_labels ? read.columns.labels : std::vector<size_t>());
  Table table(read.columns.layout, options.reporter);
  while (table.next()) {
    const IdCode id = read_row_id(table, read, ids);
    if (!read.nodes.insert(id)) refuse_repeated_node(table, read.columns.layout, ids.text(id));
    read.rows.push_back(id);
    for (const size_t column : read.columns.id_features) {
      read.id_features.values.push_back(table.id_feature(column));
    }
    labels.read_row(table);
    if (split && options.read_labels) read.splits.push_back(read_split_name(table, *split));
  }
  table.warn_of_doubtful_comments(options.reporter);
  read.labels = labels.finish(options.reporter);
  return read;
}

void add_node_table(NodeTable table, const Numbering& numbering, GraphSource& graph) {
  std::vector<NodeId> nodes = std::move(table.rows);
  for (NodeId& node : nodes) node = numbering(node);
  if (!table.labels.values.empty()) {
    graph.labels = std::move(table.labels);
    graph.labels.values =
        rows_by_node(graph.labels.values, nodes, graph.num_nodes, Labels::kUnlabeled);
  }
  if (const IdFeatures& listed = table.id_features; listed.width > 0) {
    table.columns.layout.add_names(graph.column_names, "id-features", table.columns.id_features);
    graph.id_features = {listed.width,
                         rows_by_node(listed.values, nodes, graph.num_nodes, IdFeatures::kMissing)};
  }
  add_to_splits(table.splits, nodes, graph.splits);
  if (!table.columns.features.empty()) {
    add_table_features(std::move(table.columns), std::move(nodes), graph);
  }
}

}  // namespace hindsight::text
