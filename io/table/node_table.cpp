#include <algorithm>
#include <memory>
#include <utility>

#include <hindsight/core/memory.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/feature_bases.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/table/label_reader.h>
#include <hindsight/io/table/node_table.h>
#include <hindsight/io/table/split_columns.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::table {
namespace {

// A first column of fractions is more likely a feature than badly written ids.
IdCode read_id_cell(RowReader& reader, const Columns& table, size_t column, IdDictionary& ids) {
  try {
    return reader.id(column, ids);
  } catch (const InputError& fault) {
    const auto fraction = [](auto cell) {
      return text::is_number(cell) && !text::parse_integer(cell);
    };
    if (!table.any(column, fraction)) throw;
    throw InputError("{}; or if the table has no ids, pass --id-column none", fault.what());
  }
}

IdCode read_row_id(RowReader& reader, const NodeTable& read, IdDictionary& ids, int64_t first_id) {
  if (read.columns.id) {
    const IdCode code = read_id_cell(reader, read.columns.table, *read.columns.id, ids);
    const bool shifts = first_id > 0 && read.counts_rows() && is_small(code);
    return shifts ? ids.add(std::to_string((code / 2) + first_id)) : code;
  }
  if (const std::string place = reader.rows().skipped_place(); !place.empty()) {
    throw InputError(
        "{}: the row is empty, and without ids it may be a node or not; remove it, or write NA for "
        "a node without a label",
        place);
  }
  return ids.add(std::to_string(first_id + std::ssize(read.rows)));
}

[[noreturn]] void refuse_repeated_node(const RowReader& reader, const NodeColumns& columns,
                                       const std::string& id) {
  if (columns.table.text.first_row_counts && id == "0") {
    columns.table.refuse_doubtful_header("--node-header", "node '0' has a later row too");
  }
  std::string_view other_form = "For rows of node,feature,value, pass --feature-triples";
  if (columns.inputs().empty()) {
    other_form =
        "A row for each label of a node is not read; save a column of 0 and 1 for each label, "
        "and list those in --label-column";
  } else if (columns.table.width == 2) {
    other_form = "Sparse features need three columns, node,feature,value, and this table lacks one";
  }
  reader.refuse(
      "node '{}' has an earlier row too; keep one, or if column {} does not hold the ids, pass "
      "--id-column with the one that does, or --id-column none. {}",
      printable(id), columns.table.title(columns.id.value_or(0)), other_form);
}

int64_t parse_id_feature(std::string_view cell) {
  if (text::is_missing(cell)) return IdFeatures::kMissing;
  std::optional<int64_t> id = text::parse_integer(cell);
  const bool negative = cell.starts_with('-');
  if (!id) {
    id = text::parse_integer(integer_saved_as_float(cell.substr(negative ? 1 : 0)).value_or(""));
  }
  if (id) return negative && *id != 0 ? IdFeatures::kMissing : *id;
  throw InputError(
      "'{}' is not a plain integer below 2^63, as --id-features needs; give each value a number "
      "without thousands separators, the same in every graph",
      printable(cell));
}

// Appends a row's dense features, less their `bases` if there are any.
void read_features(RowReader& reader, const NodeColumns& columns, std::span<const double> bases,
                   std::vector<float>& values) {
  const size_t start = values.size();
  for (const size_t column : columns.features) {
    const double base = bases.empty() ? 0 : bases[values.size() - start];
    if (!reader.append_numbers(column, values)) {
      const std::string node =
          columns.id ? fmt::format("node '{}'", printable(reader.text(*columns.id))) : "the node";
      reader.refuse(
          "{} has '{}' in column {}; replace it with a finite number, or leave the column out of "
          "--feature-columns",
          node, printable(reader.text(column)), columns.table.title(column));
    }
    if (base != 0) values.back() = static_cast<float>(reader.unrounded(column) - base);
  }
}

// With the id, for messages.
ColumnList feature_columns(const NodeColumns& columns) {
  ColumnList wanted = columns.features;
  if (columns.id) wanted.push_back(*columns.id);
  return wanted;
}

RowReader feature_reader(const NodeColumns& columns) {
  return RowReader(columns.table, feature_columns(columns), Reporter());
}

// The dense columns come first, and then those that the list numbers.
void read_sparse_row(RowReader& reader, const NodeColumns& columns, size_t list, IdCode id,
                     ListedFeatures& listed) {
  std::vector<float> values;
  read_features(reader, columns, listed.bases, values);
  const auto dense = static_cast<int32_t>(values.size());
  for (int32_t column = 0; column < dense; ++column) listed.add(id, column, values[column]);
  const bool finite = reader.append_list(list, values);
  const auto numbers = std::span(values).subspan(dense);
  if (!finite || !std::ranges::all_of(numbers, is_sparse_column)) {
    reader.refuse("column {} has '{}', but sparse features are numbered from 0 to {}",
                  columns.table.title(list), printable(reader.text(list)), kMostListedColumns - 1);
  }
  for (const float number : numbers) listed.add(id, dense + static_cast<int32_t>(number), 1);
}

// The items of lists are rounded as they are read, so they get no base.
std::vector<double> find_bases(const NodeColumns& columns, const LoadOptions& options) {
  constexpr size_t kMostValues = size_t{1} << 20U;
  const Columns& table = columns.table;
  RowReader reader = feature_reader(columns);
  std::vector<double> values;
  for (int64_t row = 0; row < kRowsForBases && values.size() < kMostValues && reader.next();
       ++row) {
    for (const size_t column : columns.features) {
      if (table.lists[column].length == 0) values.push_back(reader.unrounded(column));
      values.resize(values.size() + table.lists[column].length);
    }
  }
  return choose_bases(values, table.count_values(columns.features), options);
}

// It is measured, since a Parquet file does not list the sizes of its pages. Later ones may be
// somewhat larger than the first.
int64_t measure_pass(const NodeColumns& columns) {
  release_free_heap();
  const int64_t before = resident_bytes();
  RowReader reader = feature_reader(columns);
  reader.next();
  return std::max<int64_t>(resident_bytes() - before, 0) * 5 / 4;
}

// The features of a table, whose rows are the first of `nodes`. The other nodes get zeros.
struct TableFeatures {
  NodeColumns columns;
  std::vector<double> bases;
  std::vector<NodeId> nodes;
  int64_t rows = 0;
  std::vector<NodeId> place_of;  ///< Each node's among `nodes`, if the table can look rows up.

  void read_next(RowReader& reader, std::vector<float>& values) const {
    if (!reader.next()) reader.refuse("the table changed while it was being read; try again");
    read_features(reader, columns, bases, values);
  }

  Features look_up(std::span<const NodeId> some) const {
    std::vector<int64_t> listed;
    for (const NodeId node : some) {
      if (place_of[node] < rows) listed.push_back(place_of[node]);
    }
    RowReader reader(columns.table, feature_columns(columns), listed);
    Features found{.width = columns.table.count_values(columns.features)};
    found.values.reserve(some.size() * found.width);
    for (size_t row = 0; row < some.size(); ++row) {
      if (place_of[some[row]] < rows) read_next(reader, found.values);
      found.values.resize((row + 1) * found.width);
    }
    return found;
  }

  void stream(const TakeFeatures& take) const {
    RowReader reader = feature_reader(columns);
    Features piece{.width = columns.table.count_values(columns.features)};
    for (NodeRange range; range.end < std::ssize(nodes);) {
      range = next_dense_piece(static_cast<NodeId>(nodes.size()), piece.width, range.end);
      piece.values.clear();
      for (NodeId row = range.begin; row < std::min<int64_t>(range.end, rows); ++row) {
        read_next(reader, piece.values);
      }
      piece.values.resize(range.size() * piece.width);
      take(std::span(nodes).subspan(range.begin, range.size()), piece);
    }
  }
};

void add_table_features(NodeColumns columns, std::vector<NodeId> nodes, const LoadOptions& options,
                        GraphSource& graph) {
  const int64_t rows = std::ssize(nodes);
  std::vector<bool> listed(graph.num_nodes);
  for (const NodeId node : nodes) listed[node] = true;
  for (NodeId node = 0; node < graph.num_nodes; ++node) {
    if (!listed[node]) graph.rowless.push_back(node);
  }
  nodes.reserve(graph.num_nodes);
  nodes.insert(nodes.end(), graph.rowless.begin(), graph.rowless.end());
  graph.feature_width = columns.table.count_values(columns.features);
  if (columns.table.typed && !columns.table.look_up) graph.pass_bytes = measure_pass(columns);
  graph.feature_bases = find_bases(columns, options);
  std::vector<NodeId> place_of(columns.table.look_up ? graph.num_nodes : 0);
  for (NodeId place = 0; place < std::ssize(place_of); ++place) place_of[nodes[place]] = place;
  graph.held_bytes += int64_t{sizeof(NodeId)} * (graph.num_nodes + std::ssize(place_of));
  const auto features = std::make_shared<const TableFeatures>(TableFeatures{
      std::move(columns), graph.feature_bases, std::move(nodes), rows, std::move(place_of)});
  graph.features = std::bind_front(&TableFeatures::stream, features);
  if (features->columns.table.look_up)
    graph.feature_lookup = std::bind_front(&TableFeatures::look_up, features);
}

template <typename T>
std::vector<T> rows_by_node(const std::vector<T>& rows, std::span<const NodeId> nodes,
                            NodeId num_nodes, T missing) {
  const int64_t width = std::ssize(rows) / std::ssize(nodes);
  std::vector<T> values(num_nodes * width, missing);
  for (int64_t row = 0; row < std::ssize(nodes); ++row) {
    std::copy_n(&rows[row * width], width, &values[nodes[row] * width]);
  }
  return values;
}

void add_input_names(const NodeColumns& columns, const TableOptions& given, GraphSource& graph) {
  const Columns& table = columns.table;
  ColumnNames& names = graph.column_names;
  table.add_names(names, "feature-columns", columns.features, given.feature_columns, given);
  table.add_names(names, "id-features", columns.id_features, given.id_features, given);
  if (columns.sparse) {
    table.add_names(names, "sparse-column", {*columns.sparse}, {given.sparse_column}, given);
  }
  if (columns.id && !table.row_numbers[*columns.id] && !columns.inputs().empty()) {
    table.add_names(names, "id-column", {*columns.id});
  }
  for (const size_t column : columns.inputs()) graph.stamp += fmt::format(" {}", column);
}

}  // namespace

NodeTable read_node_table(NodeColumns columns, IdDictionary& ids, const LoadOptions& options) {
  NodeTable read{.columns = std::move(columns)};
  const NodeColumns& chosen = read.columns;
  const Columns& table = chosen.table;
  read.id_features.width = table.count_values(chosen.id_features);
  LabelReader labels(table, options.read_labels ? chosen.labels : ColumnList(), options);
  SplitReader splits(chosen);
  NodeColumns at_once = chosen;
  if (chosen.sparse) {
    read.sparse = {.name = table.name,
                   .entries = EdgeSpool(true, options.disk),
                   .bases = find_bases(chosen, options)};
  } else {
    at_once.features.clear();
  }
  RowReader reader(table, at_once.all(), options.reporter);
  while (reader.next()) {
    const IdCode id = read_row_id(reader, read, ids, options.tables.first_id.value_or(0));
    if (!read.nodes.insert(id)) refuse_repeated_node(reader, chosen, ids.text(id));
    read.rows.push_back(id);
    for (const size_t column : chosen.id_features) {
      for (const std::string_view item : reader.items(column)) {
        read.id_features.values.push_back(
            reader.in_column(column, [&] { return parse_id_feature(item); }));
      }
    }
    if (read.sparse && chosen.sparse)
      read_sparse_row(reader, chosen, *chosen.sparse, id, *read.sparse);
    labels.read_row(reader);
    if (options.read_labels) splits.read_row(reader, id);
  }
  read.splits = splits.finish(options.tables.follows_training || !options.read_labels);
  read.labels = labels.finish();
  return read;
}

void add_node_table(NodeTable read, const Numbering& numbering, const LoadOptions& options,
                    GraphSource& graph) {
  std::vector<NodeId> nodes = std::move(read.rows);
  for (NodeId& node : nodes) node = numbering(node);
  if (!read.labels.values.empty()) {
    graph.labels = std::move(read.labels);
    graph.labels.values =
        rows_by_node(graph.labels.values, nodes, graph.num_nodes, Labels::kUnlabeled);
  }
  if (const IdFeatures& listed = read.id_features; listed.width > 0) {
    graph.id_features = {listed.width,
                         rows_by_node(listed.values, nodes, graph.num_nodes, IdFeatures::kMissing)};
  }
  const std::array splits = {&graph.splits.train, &graph.splits.val, &graph.splits.test};
  for (size_t split = 0; split < splits.size(); ++split) {
    for (const IdCode id : read.splits.at(split)) splits.at(split)->push_back(numbering(id));
  }
  add_input_names(read.columns, options.tables, graph);
  if (read.sparse) {
    add_sparse_features(*read.sparse, numbering, options, graph);
  } else if (!read.columns.features.empty()) {
    add_table_features(std::move(read.columns), std::move(nodes), options, graph);
  }
}

}  // namespace hindsight::table
