#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/table/row_reader.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::table {
namespace {

template <typename Matches>
std::optional<size_t> find_one_name(const Table& table, const Matches& matches) {
  const auto found = std::ranges::find_if(table.names, matches);
  if (found == table.names.end()) return std::nullopt;
  if (std::any_of(found + 1, table.names.end(), matches)) {
    throw InputError("{} has several columns named '{}'; rename all but one", table.name,
                     printable(*found));
  }
  return found - table.names.begin();
}

// Whether it is a list that no number could be mistaken for, such as 1,5 or (2.50).
bool is_plain_list(std::string_view cell, std::span<const std::string_view> items) {
  // pandas and Polars cut numbers into ranges such as (0, 10].
  if ((cell.starts_with('(') && cell.ends_with(']')) ||
      (cell.starts_with('[') && cell.ends_with(')')))
    return false;
  const bool bracketed = cell.find_first_of("[{") != std::string_view::npos;
  const auto numeric = [&](std::string_view item) {
    if (bracketed) return !text::is_word(item) || item == "..." || item == "None";
    const bool padded = item.size() > 1 && item[0] == '0' && text::is_digit(item[1]);
    return text::is_number(item) && !padded;
  };
  return (bracketed ||
          (items.size() > 1 && !text::is_number(cell) && !text::groups_thousands(cell))) &&
         std::ranges::all_of(items, numeric);
}

ListShape find_list_shape(const Columns& table, size_t column) {
  std::vector<std::string_view> items;
  const int64_t filled = table.count(column, std::not_fn(text::is_missing));
  const int64_t lists = table.count(column, [&](std::string_view cell) {
    split_list(cell, items);
    return is_plain_list(cell, items);
  });
  // A few among numbers or words are damaged cells.
  if (lists == 0 || 8 * lists < filled ||
      2 * (lists + table.count(column, text::is_number)) <= filled)
    return {};

  ListShape shape;
  std::set<size_t> lengths;
  bool natural = true;
  float highest = 0;
  for (const Row& row : table.sample) {
    if (text::is_missing(row[column])) continue;
    split_list(row[column], items);
    if (shape.length == 0) shape.length = std::ssize(items);
    lengths.insert(items.size());
    for (const std::string_view item : items) {
      const float value = text::parse_float(item).value_or(-1);
      natural = natural && value >= 0 && value == std::floor(value);
      highest = std::max(highest, value);
    }
  }
  // A list that must repeat numbers holds values.
  const bool distinct = static_cast<float>(*lengths.rbegin()) <= highest + 1;
  shape.sparse = natural && distinct && (lengths.size() > 1 || shape.length == 0);
  return shape;
}

// The columns that `trained` came from, as far as the table has them. A list gave v[0], v[1] and so
// on. Returns the first that is missing, or nothing.
std::string find_by_names(const Columns& table, const std::vector<std::string>& trained,
                          ColumnList& columns) {
  std::multimap<std::string, size_t> alike;
  for (size_t column = 0; column < table.names.size(); ++column) {
    alike.emplace(text::plain_name(printable(table.names[column])), column);
  }
  for (std::string name : trained) {
    if (name.ends_with(']') && !alike.contains(text::plain_name(name))) {
      if (!name.ends_with("[0]")) continue;
      name.resize(name.size() - 3);
    }
    auto [first, end] = alike.equal_range(text::plain_name(name));
    if (first != end && std::next(first) != end) {
      first = std::find_if(first, end, [&](const auto& entry) {
        return table.names[entry.second] == name && std::ranges::count(columns, entry.second) == 0;
      });
    }
    if (first == end) return fmt::format("'{}'", name);
    columns.push_back(first->second);
  }
  return "";
}

// What pandas, Polars, SQL and R call an index; release 0.1 knew only the first three. Spark calls
// a first column without a name _c0, but goes on with _c1 where the whole table has no names.
bool names_an_index(const std::string& name, const Row& names, const LoadOptions& options) {
  if (name.empty() || name.starts_with("Unnamed: ") || name.starts_with("__index_level_"))
    return true;
  return DataRules(options).drops_row_numbers &&
         (name == "index" || name == "level_0" || name == "...1" ||
          text::is_one_of(text::plain_name(name), {"rownr", "rownum", "rownumber", "rowindex"}) ||
          (name == "_c0" && std::ranges::count(names, "_c1") == 0));
}

}  // namespace

Columns with_sample(Table table, const LoadOptions& options) {
  constexpr size_t kMostRows = 100;
  constexpr size_t kEnoughBytes = size_t{4} << 20U;
  Columns sampled{std::move(table)};
  sampled.lists.resize(sampled.width);
  for (const std::string& name : sampled.names)
    sampled.row_numbers.push_back(names_an_index(name, sampled.names, options));
  sampled.row_numbers.resize(sampled.width);
  if (sampled.width == 0) return sampled;
  RowReader reader(sampled, sampled.except({}), Reporter());
  for (size_t bytes = 0; sampled.sample.size() < (bytes < kEnoughBytes ? kMostRows : 4);) {
    if (!reader.next()) break;
    Row& row = sampled.sample.emplace_back();
    for (size_t column = 0; column < sampled.width; ++column) {
      bytes += sizeof(std::string) + row.emplace_back(reader.text(column)).size();
    }
  }
  const bool reads_lists = DataRules(options).reads_all_tables_alike || sampled.typed;
  for (size_t column = 0; column < sampled.width && reads_lists; ++column) {
    sampled.lists[column] = find_list_shape(sampled, column);
  }
  return sampled;
}

Row split_at_commas(std::string_view list) {
  Row items;
  for (const auto item : std::views::split(list, ',')) items.emplace_back(item.begin(), item.end());
  return items;
}

std::string role_name(std::string_view name) {
  if (name.starts_with('~')) name.remove_prefix(1);
  if (name.find(':') != std::string_view::npos) name = name.substr(0, name.find('('));
  const size_t colon = std::min(name.rfind(':'), name.size());
  const bool typed = text::is_one_of(name.substr(colon), {":int", ":long", ":float", ":double"});
  return text::plain_name(typed ? name.substr(0, colon) : name);
}

int64_t Columns::count(size_t column, const CellTest& holds) const {
  return std::ranges::count_if(sample, [&](const Row& row) { return holds(row[column]); });
}

bool Columns::distinct(size_t column) const {
  std::set<std::string_view> seen;
  return all(column, [&](std::string_view cell) { return seen.insert(cell).second; });
}

ColumnList Columns::except(const ColumnList& columns) const {
  std::vector<bool> listed(width);
  for (const size_t column : columns) listed[column] = true;
  ColumnList others;
  for (size_t column = 0; column < width; ++column) {
    if (!listed[column]) others.push_back(column);
  }
  return others;
}

ColumnList Columns::spare(const ColumnList& used) const {
  ColumnList others = except(used);
  std::erase_if(others, [&](size_t column) { return is_index(column); });
  return others;
}

int64_t Columns::count_values(const ColumnList& columns) const {
  int64_t count = 0;
  for (const size_t column : columns) count += std::max<int64_t>(lists[column].length, 1);
  return count;
}

std::string Columns::title(size_t column) const {
  if (names.empty() || names[column].empty()) return std::to_string(column + 1);
  return fmt::format("'{}'", printable(names[column]));
}

// Where there are too many to list, neighbours are joined into ranges.
std::string Columns::titles(const ColumnList& columns) const {
  constexpr size_t kMostShown = 30;
  std::vector<std::string> shown;
  size_t at = 0;
  for (; at < columns.size() && shown.size() < kMostShown; ++at) {
    const size_t first = at;
    while (columns.size() > kMostShown && at + 1 < columns.size() &&
           columns[at + 1] == columns[at] + 1) {
      ++at;
    }
    shown.push_back(title(columns[first]) + (at > first ? " to " + title(columns[at]) : ""));
  }
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     at < columns.size() ? fmt::format(" and {} more", columns.size() - at) : "");
}

std::string Columns::listing(std::string_view role, const ColumnList& columns) const {
  if (columns.empty()) return "";
  // A bare number would read as a count.
  const bool numbered = names.empty() || names[columns.front()].empty();
  const std::string_view noun = columns.size() == 1 ? "column " : "columns ";
  return fmt::format("; {}: {}{}", role, numbered ? noun : "", titles(columns));
}

std::optional<size_t> Columns::find(std::string_view column) const {
  if (column.empty()) return std::nullopt;
  const auto exact = [&](const std::string& own) { return own == column; };
  const auto alike = [&](const std::string& own) { return text::same_word(own, column); };
  if (const auto found = find_one_name(*this, exact)) return found;
  if (const auto found = find_one_name(*this, alike)) return found;
  const int64_t number = text::parse_integer(column).value_or(0);
  if (number < 1 || std::cmp_greater(number, width)) return std::nullopt;
  return number - 1;
}

size_t Columns::require(std::string_view column, std::string_view flag) const {
  if (const auto found = find(column)) return *found;
  throw InputError("{} has no column '{}' for {}; {}", name, printable(column), flag,
                   names.empty() ? fmt::format("it has no header, so give a number up to {}", width)
                                 : "its columns are " + titles(except({})));
}

ColumnList Columns::require_all(const std::vector<std::string>& items,
                                std::string_view flag) const {
  ColumnList columns;
  for (const std::string_view item : items) {
    const size_t colon = find(item) ? std::string_view::npos : item.find(':');
    const size_t first = require(item.substr(0, colon), flag);
    const size_t last =
        colon == std::string_view::npos ? first : require(item.substr(colon + 1), flag);
    if (last < first) {
      throw InputError("{}: the range '{}' of {} runs backwards", name, printable(item), flag);
    }
    for (size_t column = first; column <= last; ++column) columns.push_back(column);
  }
  return columns;
}

ColumnList Columns::require_listed(const std::string& given, std::string_view flag) const {
  if (const auto one = find(given)) return {*one};
  return require_all(split_at_commas(given), flag);
}

std::optional<size_t> Columns::find_usual(text::Words plain_names) const {
  for (const std::string_view usual : plain_names) {
    const auto matches = [&](const std::string& own) { return role_name(own) == usual; };
    if (const auto found = find_one_name(*this, matches)) return found;
  }
  return std::nullopt;
}

std::optional<size_t> Columns::choose_one(const std::string& key, const std::string& given,
                                          const TableOptions& options) const {
  const auto trained = options.trained_columns.find(key);
  ColumnList found;
  if (trained != options.trained_columns.end() && (given.empty() || text::is_number(given)))
    find_by_names(*this, trained->second, found);
  if (!found.empty()) return found.front();
  return given.empty() ? std::nullopt : std::optional(require(given, "--" + key));
}

ColumnList Columns::choose_inputs(const std::string& key, const std::vector<std::string>& items,
                                  const TableOptions& options) const {
  const auto trained = options.trained_columns.find(key);
  if (trained == options.trained_columns.end()) return require_all(items, "--" + key);
  ColumnList columns;
  const std::string missing = find_by_names(*this, trained->second, columns);
  // Numbers and ranges that a run recorded tell where the columns were, and not where they are.
  const auto is_name = [&](const std::string& item) { return has_named(item); };
  if (missing.empty() && (items.empty() || !std::ranges::all_of(items, is_name))) return columns;
  if (!items.empty()) return require_all(items, "--" + key);
  throw InputError(
      "{} has no column {}, which the training graph has; add it, or if it is there under another "
      "name, list all of --{} in the training graph's order",
      name, missing, key);
}

void Columns::add_names(ColumnNames& to, const std::string& key, const ColumnList& columns,
                        const std::vector<std::string>& items, const TableOptions& options) const {
  if (names.empty() || columns.empty()) return;
  std::vector<std::string>& listed = to[key];
  for (const size_t column : columns) {
    const std::string own = printable(names[column]);
    const int64_t length = key.ends_with('s') ? lists[column].length : 0;
    if (length == 0) listed.push_back(own);
    for (int64_t at = 0; at < length; ++at) listed.push_back(fmt::format("{}[{}]", own, at));
  }
  const auto trained = options.trained_columns.find(key);
  if (trained == options.trained_columns.end() || trained->second.size() != listed.size()) return;
  std::set<std::string> known;
  for (const std::string& own : trained->second) known.insert(text::plain_name(own));
  const auto is_new_name = [&](const std::string& item) {
    const std::string first = text::plain_name(item.substr(0, item.find(':')));
    return !text::is_number(first) && !known.contains(first) && !known.contains(first + "[0]") &&
           !known.contains(text::plain_name(item));
  };
  if (std::ranges::none_of(items, is_new_name)) return;
  for (size_t at = 0; at < listed.size(); ++at) {
    if (!known.contains(text::plain_name(listed[at]))) listed[at] = trained->second[at];
  }
}

void Columns::refuse_doubtful_header(std::string_view flag, std::string_view reason) const {
  throw InputError("{}: the first row, '{}', may be a header or data, since {}; pass {} yes or no",
                   name, text::shown_row(sample.front()), reason, flag);
}

}  // namespace hindsight::table
