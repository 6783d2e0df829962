#include <algorithm>
#include <map>
#include <vector>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/feature_bases.h>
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

// A feature's values that are too large for float32 to tell all integers apart.
struct LargeValues {
  int64_t count = 0;
  std::vector<double> first_values;
};
using LargeColumns = std::map<int32_t, LargeValues>;

ListedFeatures list_triples(const Columns& table, const TripleColumns& columns,
                            const std::vector<double>& bases, IdDictionary& ids,
                            LargeColumns& large, const LoadOptions& options) {
  constexpr float kLastExactInteger = 1 << 24;
  ListedFeatures listed{
      .name = table.name, .entries = EdgeSpool(true, options.disk), .bases = bases};
  std::map<int32_t, IdSet> given;  // The nodes that have an entry, for each column with a base.
  RowReader reader(table, {columns.node, columns.feature, columns.value}, options.reporter);
  while (reader.next()) {
    const IdCode id = reader.id(columns.node, ids);
    const float number = reader.number(columns.feature).value_or(-1);
    if (!is_sparse_column(number)) {
      reader.refuse("the feature is '{}', but must be a column's number, from 0 to {}",
                    printable(reader.text(columns.feature)), kMostListedColumns - 1);
    }
    const auto column = static_cast<int32_t>(number);
    float value = reader.number(columns.value).value_or(NAN);
    if (std::isnan(value)) {
      reader.refuse("node '{}' has '{}' for feature {}; replace it with a finite number",
                    printable(ids.text(id)), printable(reader.text(columns.value)), column);
    }
    if (column < std::ssize(bases) && bases[column] != 0) {
      value = static_cast<float>(reader.unrounded(columns.value) - bases[column]);
      given[column].insert(id);
    } else if (std::abs(value) >= kLastExactInteger && large[column].count++ < kRowsForBases) {
      large[column].first_values.push_back(reader.unrounded(columns.value));
    }
    listed.nodes.insert(id);
    listed.add(id, column, value);
  }
  for (const auto& column : given) {
    const auto zero = static_cast<float>(-bases[column.first]);
    const auto fill = [&](IdCode id) { listed.add(id, column.first, zero); };
    listed.nodes.without(column.second).for_each(fill);
  }
  return listed;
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
    return table.width == 3 || !table.distinct(named->node);
  }
  if (table.width != 3 || !table.names.empty() || text::extension_of(table.name) == ".content" ||
      !table.all(1, text::is_natural) || table.any(2, text::is_word)) {
    return false;
  }
  if (!table.distinct(0)) return true;
  // Nobody lists the zeros of sparse features.
  if (table.any(2, [](std::string_view cell) { return cell == "0"; })) return false;
  throw InputError(
      "{}: a row may be node,feature,value or a node and two features; pass --feature-triples or "
      "--feature-columns 2:3",
      table.name);
}

ListedFeatures read_feature_triples(const Columns& table, IdDictionary& ids,
                                    const LoadOptions& options) {
  const TripleColumns columns = choose_triple_columns(table, options);
  LargeColumns large;
  ListedFeatures listed = list_triples(table, columns, {}, ids, large, options);
  // A node without an entry has a zero, so only a column that nearly all have can get a base.
  const int64_t nodes = listed.nodes.size();
  std::vector<double> bases;
  for (const auto& [column, own] : large) {
    if (10 * own.count < 9 * nodes) continue;
    for (const double base : choose_bases(own.first_values, 1, options)) {
      bases.resize(listed.width);
      bases[column] = base;
    }
  }
  if (bases.empty()) return listed;
  return list_triples(table, columns, bases, ids, large, options);
}

}  // namespace hindsight::table
