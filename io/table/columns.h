#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/load.h>
#include <hindsight/io/table.h>
#include <hindsight/io/text/text_table.h>
#include <hindsight/io/text/words.h>

namespace hindsight::table {

using text::Row;
using ColumnList = std::vector<size_t>;
using CellTest = std::function<bool(std::string_view)>;

/// What the lists in a column's cells are like.
struct ListShape {
  int64_t length = 0;   ///< That of the first, or 0 if the cells are no lists.
  bool sparse = false;  ///< Whether they are natural numbers, in lists of several lengths.
};

/// A table with its first rows, from which the roles of its columns are told.
struct Columns : Table {
  std::vector<Row> sample;
  std::vector<ListShape> lists;
  std::vector<bool> row_numbers;  ///< Whether pandas or R numbered the rows in each column.

  bool is_index(size_t column) const {
    return row_numbers[column] || std::ranges::count(index_columns, column) > 0;
  }
  /// How many of the sample's cells in `column` pass a test, whether any does, and whether all do.
  int64_t count(size_t column, const CellTest& holds) const;
  bool any(size_t column, const CellTest& holds) const { return count(column, holds) > 0; }
  bool all(size_t column, const CellTest& holds) const {
    return count(column, holds) == std::ssize(sample);
  }
  /// Whether no two of them are equal.
  bool distinct(size_t column) const;

  ColumnList except(const ColumnList& columns) const;
  /// The same without the indices.
  ColumnList spare(const ColumnList& used) const;
  /// How many values the columns give a row, with lists counted in full.
  int64_t count_values(const ColumnList& columns) const;

  /// For messages: its name in quotes, or its number.
  std::string title(size_t column) const;
  std::string titles(const ColumnList& columns) const;
  /// Such as `; features: 'a', 'b'`, or nothing without columns.
  std::string listing(std::string_view role, const ColumnList& columns) const;

  /// By name or else by number, as the user gives it.
  std::optional<size_t> find(std::string_view column) const;
  /// The same, or throws an InputError that lists the columns.
  size_t require(std::string_view column, std::string_view flag) const;
  /// The columns of a list whose items are columns or ranges `first:last`.
  ColumnList require_all(const std::vector<std::string>& items, std::string_view flag) const;
  /// The same for a flag that takes one column, or several with commas between them.
  ColumnList require_listed(const std::string& given, std::string_view flag) const;
  /// Whether it has the first of those.
  bool has_listed(const std::string& given) const {
    return find(given) || find(given.substr(0, given.find_first_of(",:=")));
  }
  /// Whether it has a column that is `given` by name.
  bool has_named(const std::string& given) const { return !text::is_number(given) && find(given); }
  /// The first of `plain_names` that a column has; see role_name.
  std::optional<size_t> find_usual(text::Words plain_names) const;
  /// The column for the option `key`: the one that is `given` by name, or else the training
  /// graph's, or else the one given by number.
  std::optional<size_t> choose_one(const std::string& key, const std::string& given,
                                   const TableOptions& options) const;

  /// The inputs for the option `key`: the training graph's by their names, or else `items`. Throws
  /// InputError if one of the training graph's is missing and `items` name no other in its place.
  ColumnList choose_inputs(const std::string& key, const std::vector<std::string>& items,
                           const TableOptions& options) const;
  /// Lists a name for each value of `columns` under `key`. Those that `items` chose in place of the
  /// training graph's go by its names.
  void add_names(ColumnNames& to, const std::string& key, const ColumnList& columns,
                 const std::vector<std::string>& items = {},
                 const TableOptions& options = {}) const;

  [[noreturn]] void refuse_doubtful_header(
      std::string_view flag, std::string_view reason = "no other row has its ids") const;
};

Columns with_sample(Table table, const LoadOptions& options);

Row split_at_commas(std::string_view list);

/// A column's plain name, without what graph databases add to it, as in `~from` or `weight:float`.
std::string role_name(std::string_view name);

}  // namespace hindsight::table
