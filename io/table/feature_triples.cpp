#include <algorithm>
#include <set>
#include <vector>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/row_reader.h>
#include <hindsight/io/table/sparse_features.h>

namespace hindsight::table {
namespace {

struct TripleColumns {
  size_t node = 0;
  size_t feature = 1;
  size_t value = 2;
};

std::optional<TripleColumns> named_triple_columns(const Columns& table,
                                                  const TableOptions& options) {
  const auto feature = table.find_usual({"feature", "featureid", "attribute", "column", "col"});
  const auto value = table.find_usual({"value", "val", "count", "weight"});
  if (!feature || !value) return std::nullopt;
  std::optional<size_t> node = table.find(options.id_column);
  if (!node) node = table.find_usual({"nodeid", "node", "id"});
  if (table.width == 3) node = 3 - *feature - *value;
  if (!node || node == feature || node == value) return std::nullopt;
  return TripleColumns{*node, *feature, *value};
}

bool repeats_a_node(const Columns& table, size_t column) {
  std::set<std::string_view> nodes;
  for (const Row& row : table.sample) nodes.insert(row[column]);
  return nodes.size() < table.sample.size();
}

TripleColumns choose_triple_columns(const Columns& table, const LoadOptions& options) {
  const std::optional<TripleColumns> named = named_triple_columns(table, options.tables);
  if (!named && table.width != 3) {
    throw InputError("{} has {} columns, but --feature-triples calls for node,feature,value",
                     table.name, table.width);
  }
  const TripleColumns columns = named.value_or(TripleColumns());
  options.reporter.notice(fmt::format(
      "{}: sparse features, with the node in column {}, the feature in {} and its value in {}{}",
      table.name, table.title(columns.node), table.title(columns.feature),
      table.title(columns.value),
      table.listing("not used", table.except({columns.node, columns.feature, columns.value}))));
  return columns;
}

}  // namespace

bool holds_triples(const Columns& table, const TableOptions& options) {
  if (options.feature_triples) return true;
  if (!options.feature_columns.empty() || !options.sparse_column.empty() ||
      table.find(options.label_column) ||
      (!options.id_features.empty() && table.find(options.id_features.front()))) {
    return false;
  }
  if (const auto named = named_triple_columns(table, options)) {
    // A wider table may be a node table that happens to have such names.
    return table.width == 3 || repeats_a_node(table, named->node);
  }
  const auto is_triple = [](const Row& row) {
    return text::is_natural(row[1]) && !text::is_word(row[2]);
  };
  if (table.width != 3 || !table.names.empty() || text::extension_of(table.name) == ".content" ||
      !std::ranges::all_of(table.sample, is_triple)) {
    return false;
  }
  if (repeats_a_node(table, 0)) return true;
  // Nobody lists the zeros of sparse features.
  if (std::ranges::any_of(table.sample, [](const Row& row) { return row[2] == "0"; })) return false;
  throw InputError(
      "{}: a row may be node,feature,value or a node and two features; pass --feature-triples or "
      "--feature-columns 2:3",
      table.name);
}

ListedFeatures read_feature_triples(const Columns& table, IdDictionary& ids,
                                    const LoadOptions& options) {
  const TripleColumns columns = choose_triple_columns(table, options);
  ListedFeatures listed{.name = table.name, .entries = EdgeSpool(true, options.disk)};
  RowReader reader(table, {columns.node, columns.feature, columns.value}, options.reporter);
  while (reader.next()) {
    const IdCode id = reader.id(columns.node, ids);
    const float column = reader.number(columns.feature).value_or(-1);
    if (!is_sparse_column(column)) {
      reader.refuse("the feature is '{}', but must be a column's number, from 0 to {}",
                    printable(reader.text(columns.feature)), kMostSparseColumns - 1);
    }
    const std::optional<float> value = reader.number(columns.value);
    if (!value) {
      reader.refuse("node '{}' has '{}' for feature {}; replace it with a finite number",
                    printable(ids.text(id)), printable(reader.text(columns.value)), column);
    }
    listed.nodes.insert(id);
    listed.add(id, static_cast<int32_t>(column), *value);
  }
  return listed;
}

}  // namespace hindsight::table
