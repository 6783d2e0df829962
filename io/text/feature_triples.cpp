#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include <hindsight/io/input_file.h>
#include <hindsight/io/text/sparse_features.h>
#include <hindsight/io/text/table.h>

namespace hindsight::text {
namespace {

struct TripleColumns {
  size_t node = 0;
  size_t feature = 1;
  size_t value = 2;
};

std::optional<TripleColumns> named_triple_columns(const Layout& layout,
                                                  const TableOptions& options) {
  const auto feature = layout.find_usual({"feature", "featureid", "attribute", "column", "col"});
  const auto value = layout.find_usual({"value", "val", "count", "weight"});
  if (!feature || !value) return std::nullopt;
  std::optional<size_t> node = layout.find(options.id_column);
  if (!node) node = layout.find_usual({"nodeid", "node", "id"});
  if (layout.width() == 3) node = 3 - *feature - *value;
  if (!node || node == feature || node == value) return std::nullopt;
  return TripleColumns{*node, *feature, *value};
}

bool repeats_a_node(const Layout& layout, size_t column) {
  std::set<std::string_view> nodes;
  for (const Row& row : layout.sample) nodes.insert(row[column]);
  return nodes.size() < layout.sample.size();
}

TripleColumns choose_triple_columns(const Layout& layout, const LoadOptions& options) {
  const std::optional<TripleColumns> named = named_triple_columns(layout, options.tables);
  if (!named && layout.width() != 3) {
    throw InputError("{} has {} columns, but --feature-triples calls for node,feature,value",
                     layout.file.name, layout.width());
  }
  const TripleColumns columns = named.value_or(TripleColumns());
  const std::vector<size_t> unused =
      layout.columns_except({columns.node, columns.feature, columns.value});
  options.reporter.notice(fmt::format(
      "{}: sparse features, with the node in column {}, the feature in {} and its value in {}{}",
      layout.file.name, layout.title(columns.node), layout.title(columns.feature),
      layout.title(columns.value), unused.empty() ? "" : "; not used: " + layout.titles(unused)));
  return columns;
}

std::optional<int32_t> parse_feature_column(std::string_view cell) {
  // Floats hold every column exactly, and pandas may have saved the columns as floats.
  const float column = parse_decimal(cell).value_or(-1);
  if (column < 0 || column >= kMostSparseColumns || column != std::floor(column)) {
    return std::nullopt;
  }
  return static_cast<int32_t>(column);
}

}  // namespace

bool holds_triples(const Layout& layout, const TableOptions& options) {
  if (options.feature_triples) return true;
  if (!options.feature_columns.empty() || layout.find(options.label_column) ||
      (!options.id_features.empty() && layout.find(options.id_features.front()))) {
    return false;
  }
  if (const auto named = named_triple_columns(layout, options)) {
    // A wider table may be a node table that happens to have such names.
    return layout.width() == 3 || repeats_a_node(layout, named->node);
  }
  const auto is_triple = [](const Row& row) { return is_natural(row[1]) && !is_word(row[2]); };
  if (layout.width() != 3 || !layout.names.empty() || layout.file.extension() == ".content" ||
      !std::ranges::all_of(layout.sample, is_triple)) {
    return false;
  }
  if (repeats_a_node(layout, 0)) return true;
  throw InputError(
      "{}: a row may be node,feature,value or a node and two features; pass --feature-triples or "
      "--feature-columns 2:3",
      layout.file.name);
}

ListedFeatures read_feature_triples(const Layout& layout, IdDictionary& ids,
                                    const LoadOptions& options) {
  const TripleColumns columns = choose_triple_columns(layout, options);
  ListedFeatures listed{.file = layout.file.name, .entries = EdgeSpool(true, options.disk)};
  Table table(layout, options.reporter);
  while (table.next()) {
    const IdCode id = table.id(columns.node, ids);
    const std::optional<int32_t> column = parse_feature_column(table.cell(columns.feature));
    if (!column) {
      table.refuse("the feature is '{}', but must be a column's number, from 0 to {}",
                   printable(table.cell(columns.feature)), kMostSparseColumns - 1);
    }
    const std::optional<float> value = table.number(columns.value);
    if (!value) {
      table.refuse("node '{}' has '{}' for feature {}; replace it with a finite number",
                   printable(table.cell(columns.node)), printable(table.cell(columns.value)),
                   *column);
    }
    listed.nodes.insert(id);
    listed.entries.add(*column, id, *value);
    listed.width = std::max<int64_t>(listed.width, *column + 1);
  }
  table.warn_of_doubtful_comments(options.reporter);
  return listed;
}

}  // namespace hindsight::text
