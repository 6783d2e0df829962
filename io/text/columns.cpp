#include <algorithm>

#include <fmt/ranges.h>

#include <hindsight/io/input_file.h>
#include <hindsight/io/text/layout.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::text {
namespace {

template <typename Matches>
std::optional<size_t> find_one_name(const Layout& layout, const Matches& matches) {
  const auto found = std::ranges::find_if(layout.names, matches);
  if (found == layout.names.end()) return std::nullopt;
  if (std::any_of(found + 1, layout.names.end(), matches)) {
    throw InputError("{} has several columns named '{}'; rename all but one", layout.file.name,
                     printable(*found));
  }
  return found - layout.names.begin();
}

}  // namespace

size_t Layout::index_columns() const {
  const auto unnamed = [](const std::string& name) {
    return name.empty() || name.starts_with("Unnamed: ");
  };
  return std::ranges::find_if_not(names, unnamed) - names.begin();
}

void Layout::add_names(ColumnNames& to, const std::string& key,
                       const std::vector<size_t>& columns) const {
  if (names.empty()) return;
  for (const size_t column : columns) to[key].push_back(printable(names[column]));
}

std::string Layout::title(size_t column) const {
  if (names.empty() || names[column].empty()) return std::to_string(column + 1);
  return fmt::format("'{}'", printable(names[column]));
}

// Where there are too many to list, neighbours are joined into ranges.
std::string Layout::titles(const std::vector<size_t>& columns) const {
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

std::vector<size_t> Layout::columns_except(const std::vector<size_t>& columns) const {
  std::vector<bool> listed(width());
  for (const size_t column : columns) listed[column] = true;
  std::vector<size_t> others;
  for (size_t column = 0; column < width(); ++column) {
    if (!listed[column]) others.push_back(column);
  }
  return others;
}

std::optional<size_t> Layout::find(std::string_view column) const {
  if (column.empty()) return std::nullopt;
  const auto exact = [&](const std::string& name) { return name == column; };
  const auto alike = [&](const std::string& name) { return same_word(name, column); };
  if (const auto found = find_one_name(*this, exact)) return found;
  if (const auto found = find_one_name(*this, alike)) return found;
  const int64_t number = parse_integer(column).value_or(0);
  if (number < 1 || std::cmp_greater(number, width())) return std::nullopt;
  return number - 1;
}

std::vector<size_t> Layout::given_or_trained(const std::vector<std::string>& items,
                                             const std::string& key,
                                             const TableOptions& options) const {
  const auto trained = options.trained_columns.find(key);
  if (!items.empty() || trained == options.trained_columns.end())
    return require_all(items, "--" + key);
  std::map<std::string, size_t> column_of;
  for (size_t column = 0; column < names.size(); ++column) {
    const auto [entry, is_new] = column_of.emplace(plain_name(printable(names[column])), column);
    if (!is_new) entry->second = width();  // It could be either.
  }
  std::vector<size_t> columns;
  for (const std::string& name : trained->second) {
    const auto found = column_of.find(plain_name(name));
    if (found == column_of.end() || found->second == width()) return {};
    columns.push_back(found->second);
  }
  return columns;
}

size_t Layout::require(std::string_view column, std::string_view flag) const {
  if (const auto found = find(column)) return *found;
  if (names.empty()) {
    throw InputError("{} has no column '{}' for {}: it has no header, so give a number up to {}",
                     file.name, printable(column), flag, width());
  }
  throw InputError("{} has no column '{}' for {}; its columns are {}", file.name, printable(column),
                   flag, titles(columns_except({})));
}

std::optional<size_t> Layout::find_usual(Words plain_names) const {
  for (const std::string_view usual : plain_names) {
    const auto matches = [&](const std::string& name) { return plain_name(name) == usual; };
    if (const auto found = find_one_name(*this, matches)) return found;
  }
  return std::nullopt;
}

std::vector<size_t> Layout::require_all(const std::vector<std::string>& items,
                                        std::string_view flag) const {
  std::vector<size_t> columns;
  for (const std::string_view item : items) {
    const size_t colon = find(item) ? std::string_view::npos : item.find(':');
    const size_t first = require(item.substr(0, colon), flag);
    const size_t last =
        colon == std::string_view::npos ? first : require(item.substr(colon + 1), flag);
    if (last < first) {
      throw InputError("{}: the range '{}' of {} runs backwards", file.name, printable(item), flag);
    }
    for (size_t column = first; column <= last; ++column) columns.push_back(column);
  }
  return columns;
}

}  // namespace hindsight::text
