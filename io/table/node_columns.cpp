#include <algorithm>
#include <set>
#include <utility>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/table/node_table.h>
#include <hindsight/io/table/row_reader.h>
#include <hindsight/io/table/split_columns.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::table {
namespace {

bool has_column(const ColumnList& columns, size_t column) {
  return std::ranges::count(columns, column) > 0;
}

ColumnList listed_column(std::optional<size_t> column) {
  return column ? ColumnList{*column} : ColumnList();
}

ColumnList joined_columns(std::initializer_list<ColumnList> lists) {
  ColumnList all;
  for (const ColumnList& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::optional<size_t> usual_id(const Columns& table) {
  return table.find_usual({"id", "nodeid", "node", "vertexid", "vertex"});
}

// Whether each row has a number of its own in the column, with few left out. That is an id or an
// index, and as a feature it would give away the labels of a table that was once sorted by them.
bool numbers_the_rows(const Columns& table, size_t column) {
  constexpr size_t kFewestRows = 50;
  if (table.sample.size() < kFewestRows || !table.all(column, text::is_natural) ||
      !table.distinct(column))
    return false;
  // Any other column soon repeats a value, which ends the pass.
  std::vector<bool> seen;
  size_t rows = 0;
  for (RowReader reader(table, {column}, Reporter()); reader.next(); ++rows) {
    const int64_t number = text::parse_integer(reader.text(column)).value_or(-1);
    if (number < 0 || number >= kSmallIds) return false;
    if (number >= std::ssize(seen)) seen.resize(number + 1);
    if (seen[number]) return false;
    seen[number] = true;
  }
  return seen.size() <= 2 * rows;
}

std::optional<size_t> choose_id(const Columns& table, bool text_ids, const LoadOptions& options) {
  const std::string& given = options.tables.id_column;
  if (given == "none" || table.width == 1) return std::nullopt;
  const std::string own = table.find(given) ? given : "";  // It may be meant for the other table.
  if (const auto chosen = table.choose_one("id-column", own, options.tables)) return chosen;
  if (const auto usual = usual_id(table)) return usual;
  const size_t first = table.index_columns.empty() ? 0 : table.index_columns.front();
  if (!table.row_numbers[first]) return first;
  const ColumnList others = table.except({first});
  const auto words = std::ranges::find_if(others, [&](size_t column) {
    return table.all(column, text::is_word) && table.distinct(column);
  });
  if (text_ids && words != others.end() && table.all(first, text::is_natural)) return *words;
  for (const size_t column : others) {
    const std::string& name = table.names[column];
    const auto agrees = [&](const Row& row) { return row[column] == row[first]; };
    if (text::plain_name(name).ends_with("id") || text::is_one_of(name, {"name", "user"}) ||
        (DataRules(options).refuses_doubtful_data && !table.is_index(column) &&
         !std::ranges::all_of(table.sample, agrees) && numbers_the_rows(table, column))) {
      throw InputError("{}: the ids may be in the index or in {}; pass --id-column", table.name,
                       table.title(column));
    }
  }
  return first;
}

// The class comes last. Numbers before an empty column may be that, or the last feature.
ColumnList linqs_labels(const Columns& table, bool read_labels) {
  const size_t last = table.width - 1;
  if (!table.text.ends_in_empty_column || !table.all(last, text::is_number)) return {last};
  if (!read_labels) return {};
  throw InputError(
      "{}: the last column, which should hold the classes, is empty in the first rows; fill it, "
      "or if the classes are the numbers before it, pass --label-column {}",
      table.name, last + 1);
}

ColumnList choose_labels(const NodeColumns& chosen, bool must_hold_them,
                         const LoadOptions& options) {
  const Columns& table = chosen.table;
  const std::string& given = options.tables.label_column;
  if (!given.empty()) {
    if (!options.read_labels && (!table.has_listed(given) || !chosen.inputs().empty())) return {};
    return table.require_listed(given, "--label-column");
  }
  if (text::extension_of(table.name) == ".content") return linqs_labels(table, options.read_labels);
  // A feature may well be named y.
  const std::optional<size_t> usual = usual_label_column(table, options);
  if (usual && (options.read_labels || !has_column(chosen.inputs(), *usual))) return {*usual};
  ColumnList unused = table.spare(chosen.all());
  if (must_hold_them && unused.size() == 1) return unused;
  // A y that may be a coordinate holds the labels only if no column but x could.
  const ColumnList y = listed_column(table.find_usual({"y"}));
  const bool y_is_spare = !y.empty() && has_column(unused, y.front());
  std::erase(unused, table.find_usual({"x"}));
  if (y_is_spare && unused == y) return unused;
  if ((!must_hold_them && !y_is_spare) || !options.read_labels) return {};
  throw InputError("{}: cannot tell which column holds the labels{}; pass --label-column",
                   table.name, unused.empty() ? "" : ", of " + table.titles(unused));
}

// The columns of the features' table that are named as labels are, beside another table's labels.
ColumnList rival_labels(const NodeColumns& chosen, const NodeColumns& labelled,
                        const LoadOptions& options) {
  ColumnList rivals;
  if (options.tables.label_column.empty())
    rivals = listed_column(usual_label_column(chosen.table, options));
  for (const size_t label : labelled.labels) {
    if (labelled.table.names.empty() || text::is_number(labelled.table.names[label])) continue;
    if (const auto same = chosen.table.find(labelled.table.names[label])) rivals.push_back(*same);
  }
  std::erase_if(rivals, [&](size_t column) { return has_column(chosen.all(), column); });
  return rivals;
}

// Prices and percentages count as text, which their owner may not expect.
bool holds_text(const Columns& table, size_t column, const Reporter& reporter) {
  const auto example = std::ranges::find_if(
      table.sample, [&](const Row& row) { return text::is_word(row[column]); });
  if (table.lists[column].length > 0 || table.lists[column].sparse ||
      example == table.sample.end() || table.any(column, text::is_number) ||
      table.any(column, text::groups_thousands)) {
    return false;
  }
  if (std::ranges::any_of((*example)[column], text::is_digit)) {
    reporter.notice(fmt::format("{}: column {} is not a feature, since '{}' is not a plain number",
                                table.name, table.title(column), printable((*example)[column])));
  }
  return true;
}

// Only 0, 1, 2 and so on is sure to be no feature. Other such numbers may be a rank.
bool is_row_counter(const Columns& table, size_t column) {
  if (!numbers_the_rows(table, column)) return false;
  int64_t next = 0;
  if (table.all(column, [&](auto cell) { return text::parse_integer(cell) == next++; }))
    return true;
  throw InputError(
      "{}: column {} has a number of its own for each row. It may be a feature, such as a rank, or "
      "an old index, which can give the labels away; list the features in --feature-columns",
      table.name, table.title(column));
}

// Every column of numbers that has no other role. Labels and masks stay out even if they go unused.
ColumnList usual_features(const NodeColumns& chosen, const ColumnList& rivals,
                          const LoadOptions& options) {
  ColumnList features = chosen.table.spare(joined_columns({chosen.all(), rivals}));
  // PyTorch Geometric's name for the whole vector.
  const bool even_alone = chosen.table.typed && !DataRules(options).reads_all_tables_alike;
  for (const size_t column : features) {
    if ((even_alone || chosen.table.lists[column].length > 0) &&
        chosen.table.title(column) == "'x'")
      return {column};
  }
  std::erase_if(features, [&](size_t column) {
    return holds_a_split(chosen.table, column, options) ||
           (DataRules(options).drops_row_numbers && is_row_counter(chosen.table, column)) ||
           holds_text(chosen.table, column, options.reporter);
  });
  return features;
}

// Names and titles are no loss, but a struct, a price or a category was meant to be learned from.
void refuse_lost_features(const NodeColumns& chosen, const ColumnList& rivals,
                          const LoadOptions& options) {
  const Columns& table = chosen.table;
  ColumnList lost = table.spare(joined_columns({chosen.all(), rivals}));
  std::erase_if(lost, [&](size_t column) {
    std::set<std::string_view> names;
    for (const Row& row : table.sample) {
      if (row[column].find_first_of("<[{($0123456789") != 0) names.insert(row[column]);
    }
    return 2 * names.size() > table.sample.size() || holds_a_split(table, column, options) ||
           !holds_text(table, column, Reporter());
  });
  if (lost.empty()) return;
  throw InputError(
      "{}: no feature is left, since the cells of {}, such as '{}', are not numbers or lists of "
      "numbers; save them as such, or to train without features, pass --feature-columns none",
      table.name, table.titles(lost), printable(table.sample.front()[lost.front()]));
}

void set_sparse_column_apart(NodeColumns& chosen, const TableOptions& options) {
  std::erase_if(chosen.features, [&](size_t column) {
    if (column == chosen.sparse || has_column(chosen.id_features, column)) return true;
    if (!chosen.table.lists[column].sparse || options.trained_columns.contains("feature-columns"))
      return false;
    if (const std::optional<size_t> other = std::exchange(chosen.sparse, column)) {
      throw InputError(
          "{}: the columns {} both hold sparse features; join them, or leave one out of "
          "--feature-columns",
          chosen.table.name, chosen.table.titles({*other, column}));
    }
    return true;
  });
}

// A model that learned from columns without names knows them only by their order.
void require_known_order(const NodeColumns& chosen, const TableOptions& given) {
  const Columns& table = chosen.table;
  if (!given.follows_training || given.trained_columns.contains("feature-columns") ||
      table.names.empty() || chosen.features.size() < 2)
    return;
  // Names such as f0, f1, f2 tell it themselves.
  const auto count_from = [&](int64_t next) {
    return std::ranges::all_of(chosen.features, [&](size_t column) {
      return table.names[column].ends_with(std::to_string(next++));
    });
  };
  if (count_from(0) || count_from(1)) return;
  throw InputError(
      "{}: the training graph's features had no names, so the order of {} cannot be checked; list "
      "them in the training graph's order in --feature-columns",
      table.name, table.titles(chosen.features));
}

void check_and_report(const NodeColumns& chosen, const LoadOptions& options) {
  const Columns& table = chosen.table;
  for (const size_t label : chosen.labels) {
    if (label != chosen.id && !has_column(chosen.inputs(), label)) continue;
    throw InputError("{}: column {} holds the labels, so it cannot also hold {}", table.name,
                     table.title(label),
                     label == chosen.id ? "the ids; pass --id-column" : "a feature");
  }
  const int64_t first = options.tables.first_id.value_or(0);
  options.reporter.notice(fmt::format(
      "{}: {}{}{}{}{}{}{}", table.name,
      chosen.id ? "the ids are in column " + table.title(*chosen.id)
                : fmt::format("the rows are the nodes {}, {} and so on", first, first + 1),
      table.listing("labels", chosen.labels), table.listing("split", chosen.splits()),
      table.listing("features", chosen.features),
      table.listing("sparse features", listed_column(chosen.sparse)),
      table.listing("id features", chosen.id_features),
      table.listing("not used", table.except(chosen.all()))));
}

void require_in_some_table(const std::vector<NodeColumns>& tables, const std::string& given,
                           std::string_view flag) {
  const auto has = [&](const NodeColumns& chosen) { return chosen.table.has_listed(given); };
  if (!given.empty() && std::ranges::none_of(tables, has)) tables.back().table.require(given, flag);
}

void choose_inputs(NodeColumns& chosen, const TableOptions& given) {
  const Columns& table = chosen.table;
  if (given.feature_columns != Row{"none"} || table.find("none")) {
    chosen.features = table.choose_inputs("feature-columns", given.feature_columns, given);
  }
  chosen.id_features = table.choose_inputs("id-features", given.id_features, given);
  const Row named = given.sparse_column.empty() ? Row() : Row{given.sparse_column};
  for (const size_t own : table.choose_inputs("sparse-column", named, given)) chosen.sparse = own;
}

}  // namespace

ColumnList NodeColumns::splits() const {
  ColumnList columns = listed_column(split);
  for (const std::optional<size_t> mask : masks) {
    if (mask) columns.push_back(*mask);
  }
  return columns;
}

ColumnList NodeColumns::inputs() const {
  return joined_columns({features, listed_column(sparse), id_features});
}

ColumnList NodeColumns::all() const {
  return joined_columns({listed_column(id), labels, splits(), inputs()});
}

std::optional<size_t> usual_label_column(const Columns& table, const LoadOptions& options) {
  const auto named = table.find_usual({"label", "labels", "class", "target", "y", "category"});
  if (!named || role_name(table.names[*named]) != "y" || !DataRules(options).knows_coordinates)
    return named;
  // Numbers other than 0 and 1 beside a single x may be coordinates.
  const auto x = table.find_usual({"x"});
  const auto flag = [](std::string_view cell) {
    return !text::is_number(cell) || text::is_one_of(cell, {"0", "1", "-1", "0.0", "1.0"});
  };
  const bool coordinate = x && table.lists[*x].length == 0 && !table.all(*named, flag);
  return coordinate ? table.find_usual({"category"}) : named;
}

void refuse_two_label_sources(const Columns& table, size_t column, std::string_view labels) {
  throw InputError(
      "there are two sources of labels, column {} of {}, and {}; name the true one with --labels",
      table.title(column), table.name, labels);
}

void refuse_second_features(Columns table, bool holds_labels, std::string_view features,
                            LoadOptions options) {
  options.reporter = {};
  NodeColumns chosen{.table = std::move(table)};
  chosen.id = choose_id(chosen.table, true, options);
  choose_split(chosen, options);
  chosen.labels = holds_labels ? choose_labels(chosen, true, options)
                               : listed_column(usual_label_column(chosen.table, options));
  const ColumnList found = usual_features(chosen, {}, options);
  if (found.empty()) return;
  throw InputError(
      "there are two sources of features, {} in {}, and {}; name the one to use with --features, "
      "or join them in one table",
      chosen.table.titles(found), chosen.table.name, features);
}

bool names_node_columns(const Columns& row) {
  // Rows of data may well have the class y or the text "label" in them.
  return usual_id(row) ||
         (std::ranges::none_of(row.names, text::is_number) && row.find_usual({"label", "class"}));
}

std::vector<NodeColumns> choose_node_columns(std::optional<Columns> features,
                                             std::optional<Columns> labels, bool labels_named,
                                             bool text_ids, const LoadOptions& options) {
  const TableOptions& given = options.tables;
  std::vector<NodeColumns> tables;
  if (features) tables.push_back({.table = std::move(*features)});
  if (labels) tables.push_back({.table = std::move(*labels)});
  if (tables.empty()) return tables;
  if (given.id_column != "none") require_in_some_table(tables, given.id_column, "--id-column");
  if (options.read_labels && given.split_column != "none")
    require_in_some_table(tables, given.split_column, "--split-column");

  NodeColumns& first = tables.front();
  choose_inputs(first, given);
  for (NodeColumns& chosen : tables) {
    chosen.id = choose_id(chosen.table, text_ids, options);
    choose_split(chosen, options);
  }
  tables.back().labels = choose_labels(tables.back(), labels || labels_named, options);
  const ColumnList rivals = rival_labels(first, tables.back(), options);
  if (tables.size() == 2 && !rivals.empty() && !labels_named && options.read_labels &&
      DataRules(options).refuses_doubtful_data) {
    refuse_two_label_sources(first.table, rivals.front(), tables.back().table.name);
  }
  // A training graph's header named all the features that it had.
  if (features && first.features.empty() && given.feature_columns.empty() &&
      !given.trained_columns.contains("id-column") &&
      !given.trained_columns.contains("sparse-column")) {
    first.features = usual_features(first, rivals, options);
    if (DataRules(options).refuses_doubtful_data) require_known_order(first, given);
    if (DataRules(options).refuses_doubtful_data && first.inputs().empty() &&
        !tables.back().labels.empty() && !given.follows_training)
      refuse_lost_features(first, rivals, options);
  }
  set_sparse_column_apart(first, given);
  for (const NodeColumns& chosen : tables) check_and_report(chosen, options);
  return tables;
}

}  // namespace hindsight::table
