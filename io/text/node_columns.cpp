#include <algorithm>
#include <ranges>
#include <string>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/input_file.h>
#include <hindsight/io/text/node_columns.h>

namespace hindsight::text {
namespace {

std::optional<size_t> usual_id(const Layout& layout) {
  return layout.find_usual({"id", "nodeid", "node", "vertexid", "vertex"});
}

std::optional<size_t> usual_label(const Layout& layout) {
  return layout.find_usual({"label", "labels", "class", "target", "y", "category"});
}

bool is_linqs_content(const TextFile& file) { return file.extension() == ".content"; }

std::vector<std::string> label_items(const Layout& layout, const std::string& given) {
  if (layout.find(given)) return {given};
  std::vector<std::string> items;
  for (const auto item : std::views::split(given, ','))
    items.emplace_back(item.begin(), item.end());
  return items;
}

bool has_label_column(const Layout& layout, const std::string& given) {
  return layout.find(given) || layout.find(given.substr(0, given.find_first_of(",:")));
}

std::vector<size_t> unused_columns(const NodeColumns& table) {
  std::vector<size_t> used = table.labels;
  used.insert(used.end(), table.features.begin(), table.features.end());
  used.insert(used.end(), table.id_features.begin(), table.id_features.end());
  if (table.id) used.push_back(*table.id);
  if (table.split) used.push_back(*table.split);
  return table.layout.columns_except(used);
}

std::vector<size_t> spare_columns(const NodeColumns& table) {
  std::vector<size_t> spare = unused_columns(table);
  std::erase_if(spare, [&](size_t column) { return column < table.layout.index_columns(); });
  return spare;
}

std::optional<size_t> choose_id(const Layout& layout, const std::string& given) {
  if (given == "none" || layout.width() == 1) return std::nullopt;
  if (const auto named = layout.find(given)) return named;
  if (const auto usual = usual_id(layout)) return usual;
  const auto like_id = [](const std::string& name) {
    return plain_name(name).ends_with("id") || is_one_of(name, {"name", "user"});
  };
  const auto other = std::ranges::find_if(layout.names, like_id);
  if (other != layout.names.end() && layout.index_columns() > 0) {
    throw InputError("{}: the ids may be in column 1 or in '{}'; pass --id-column",
                     layout.file.name, printable(*other));
  }
  return 0;
}

// The class comes last. Numbers before an empty column may be that, or the last feature.
std::vector<size_t> linqs_labels(const Layout& layout, bool read_labels) {
  const size_t last = layout.width() - 1;
  const auto number = [&](const Row& row) { return is_number(row[last]); };
  if (!layout.ends_in_empty_column || !std::ranges::all_of(layout.sample, number)) return {last};
  if (!read_labels) return {};
  throw InputError(
      "{}: the last column, which should hold the classes, is empty in the first rows; fill it, "
      "or if the classes are the numbers before it, pass --label-column {}",
      layout.file.name, last + 1);
}

std::vector<size_t> choose_labels(const NodeColumns& table, bool is_labels_file,
                                  const LoadOptions& options) {
  const Layout& layout = table.layout;
  const std::string& given = options.tables.label_column;
  if (!given.empty()) {
    if (!options.read_labels && !has_label_column(layout, given)) return {};
    return layout.require_all(label_items(layout, given), "--label-column");
  }
  if (is_linqs_content(layout.file)) return linqs_labels(layout, options.read_labels);
  if (const auto usual = usual_label(layout)) return {*usual};
  if (!is_labels_file) return {};
  std::vector<size_t> unused = spare_columns(table);
  if (unused.size() == 1) return unused;
  if (!options.read_labels) return {};
  throw InputError("{}: cannot tell which column holds the labels{}; pass --label-column",
                   layout.file.name, unused.empty() ? "" : ", of " + layout.titles(unused));
}

// Prices and percentages count as text, which their owner may not expect.
bool holds_text(const Layout& layout, size_t column, const Reporter& reporter) {
  const auto word = [&](const Row& row) { return is_word(row[column]); };
  const auto number = [&](const Row& row) {
    return is_number(row[column]) || groups_thousands(row[column]);
  };
  const auto example = std::ranges::find_if(layout.sample, word);
  if (example == layout.sample.end() || std::ranges::any_of(layout.sample, number)) return false;
  if (std::ranges::any_of((*example)[column], is_digit)) {
    reporter.notice(fmt::format("{}: column {} is not a feature, since '{}' is not a plain number",
                                layout.file.name, layout.title(column),
                                printable((*example)[column])));
  }
  return true;
}

// Every column of numbers that has no other part, and is not a copy of another table's labels.
std::vector<size_t> usual_features(const NodeColumns& table, const NodeColumns& labelled,
                                   const TableOptions& options, const Reporter& reporter) {
  const Layout& layout = table.layout;
  std::vector<size_t> leaks;
  if (table.labels.empty() && options.label_column.empty()) {
    if (const auto usual = usual_label(layout)) leaks = {*usual};
  } else if (table.labels.empty() && !is_number(options.label_column) && !layout.names.empty() &&
             has_label_column(layout, options.label_column)) {
    leaks = layout.require_all(label_items(layout, options.label_column), "--label-column");
  }
  for (const size_t label : labelled.labels) {
    if (labelled.layout.names.empty() || is_number(labelled.layout.names[label])) continue;
    if (const auto copy = layout.find(labelled.layout.names[label])) leaks.push_back(*copy);
  }
  std::vector<size_t> features = spare_columns(table);
  std::erase_if(features, [&](size_t column) {
    return std::ranges::count(leaks, column) > 0 || holds_text(layout, column, reporter);
  });
  return features;
}

bool is_input(const NodeColumns& table, size_t column) {
  return std::ranges::count(table.features, column) > 0 ||
         std::ranges::count(table.id_features, column) > 0;
}

void require_distinct_parts(const NodeColumns& table) {
  for (const size_t label : table.labels) {
    if (label != table.id && !is_input(table, label)) continue;
    throw InputError("{}: column {} holds the labels, so it cannot also hold {}",
                     table.layout.file.name, table.layout.title(label),
                     label == table.id ? "the ids; pass --id-column" : "a feature");
  }
}

void report_node_columns(const NodeColumns& table, const Reporter& reporter) {
  const Layout& layout = table.layout;
  std::string text = table.id ? "the ids are in column " + layout.title(*table.id)
                              : "the rows are the nodes 0, 1, 2 and so on";
  if (!table.labels.empty()) text += "; labels: " + layout.titles(table.labels);
  if (table.split) text += "; split: " + layout.title(*table.split);
  if (!table.features.empty()) text += "; features: " + layout.titles(table.features);
  if (!table.id_features.empty()) text += "; id features: " + layout.titles(table.id_features);
  const std::vector<size_t> unused = unused_columns(table);
  if (!unused.empty()) text += "; not used: " + layout.titles(unused);
  reporter.notice(fmt::format("{}: {}", layout.file.name, text));
}

void require_in_some_table(const std::vector<NodeColumns>& tables, const std::string& column,
                           std::string_view flag) {
  const auto has = [&](const NodeColumns& table) { return table.layout.find(column).has_value(); };
  if (column.empty() || std::ranges::any_of(tables, has)) return;
  tables.back().layout.require(column, flag);
}

}  // namespace

Layout find_node_layout(const TextFile& file, const TableOptions& options,
                        const Reporter& reporter) {
  const auto names_columns = [&](const Row& row) {
    const Layout named{.file = file, .names = row};
    const auto has = [&](const std::string& column) {
      return !is_number(column) && named.find(column);
    };
    // Rows of data may well have the class y or the text "label" in them.
    const bool label = std::ranges::none_of(row, is_number) && named.find_usual({"label", "class"});
    return usual_id(named) || label || has(options.id_column) || has(options.label_column) ||
           has(options.split_column) || std::ranges::any_of(options.feature_columns, has) ||
           std::ranges::any_of(options.id_features, has);
  };
  HeaderRule rule{options.node_header, kNodeHeaderFlag, names_columns};
  if (is_linqs_content(file)) rule.present = rule.present.value_or(false);
  Layout layout = find_layout(file, rule, options, reporter);
  if (layout.sample.empty()) throw InputError("{} has no rows; give it one per node", file.name);
  return layout;
}

std::vector<NodeColumns> choose_node_columns(std::optional<Layout> features,
                                             std::optional<Layout> labels,
                                             const LoadOptions& options) {
  const TableOptions& given = options.tables;
  std::vector<NodeColumns> tables;
  if (features) tables.push_back({.layout = std::move(*features)});
  if (labels) tables.push_back({.layout = std::move(*labels)});
  if (tables.empty()) return tables;
  if (given.id_column != "none") require_in_some_table(tables, given.id_column, "--id-column");
  if (options.read_labels) require_in_some_table(tables, given.split_column, "--split-column");

  for (NodeColumns& table : tables) {
    table.id = choose_id(table.layout, given.id_column);
    table.split = given.split_column.empty() ? table.layout.find_usual({"split"})
                                             : table.layout.find(given.split_column);
  }
  NodeColumns& first = tables.front();
  first.features = first.layout.given_or_trained(given.feature_columns, "feature-columns", given);
  first.id_features = first.layout.given_or_trained(given.id_features, "id-features", given);
  tables.back().labels = choose_labels(tables.back(), labels.has_value(), options);
  if (!options.read_labels && given.label_column.empty()) {
    // The labels are only guessed, and a feature may well be named y.
    std::erase_if(first.labels, [&](size_t column) { return is_input(first, column); });
  }
  if (features && first.features.empty())
    first.features = usual_features(first, tables.back(), given, options.reporter);
  for (const size_t column : first.id_features) std::erase(first.features, column);
  for (const NodeColumns& table : tables) {
    require_distinct_parts(table);
    report_node_columns(table, options.reporter);
  }
  return tables;
}

}  // namespace hindsight::text
