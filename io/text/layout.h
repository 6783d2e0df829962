#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/io/column_names.h>
#include <hindsight/io/text/sample.h>
#include <hindsight/io/text/table_options.h>
#include <hindsight/io/text/words.h>

namespace hindsight::text {

/// What tells the header of one kind of table.
struct HeaderRule {
  std::optional<bool> present;
  std::string_view flag;  ///< The one that sets `present`.
  std::function<bool(const Row&)> names_columns;
};

/// Where a table's rows and columns are. Columns that hold nothing, not even a name, do not count.
struct Layout {
  TextFile file;
  char separator = 0;
  char decimal_mark = 0;      ///< 0 if the user did not say.
  int64_t skipped_lines = 0;  ///< Up to the last title or the header.
  std::vector<size_t> cells;  ///< Each column's place in a row.
  Row names;                  ///< Empty without a header.
  std::vector<Row> sample;    ///< The first rows, with a cell per column.
  /// The first row is all words, above words. It is data only if its ids occur elsewhere.
  bool first_row_in_doubt = false;
  /// The first row is 0, 1, 2 and so on, as pandas' default header is, but counts as data.
  bool first_row_counts = false;
  bool ends_in_empty_column = false;

  size_t width() const { return cells.size(); }
  /// The first columns, in which pandas and R number the rows: those without a name of their own.
  size_t index_columns() const;
  /// Lists `columns` under `key`, if there are any and they have names.
  void add_names(ColumnNames& to, const std::string& key, const std::vector<size_t>& columns) const;
  /// For messages: its name in quotes, or its number.
  std::string title(size_t column) const;
  std::string titles(const std::vector<size_t>& columns) const;
  std::vector<size_t> columns_except(const std::vector<size_t>& columns) const;

  /// By name or else by number, as the user gives it.
  std::optional<size_t> find(std::string_view column) const;
  /// The same, or throws an InputError that lists the columns.
  size_t require(std::string_view column, std::string_view flag) const;
  /// The first of `plain_names` that a column has; see plain_name.
  std::optional<size_t> find_usual(Words plain_names) const;
  /// The columns of a list whose items are columns or ranges `first:last`.
  std::vector<size_t> require_all(const std::vector<std::string>& items,
                                  std::string_view flag) const;
  /// The same for the option `key`. Without `items`, the columns that `options` say a training
  /// graph had for it, if the header names them all; otherwise none.
  std::vector<size_t> given_or_trained(const std::vector<std::string>& items,
                                       const std::string& key, const TableOptions& options) const;
};

/// Throws InputError if the layout is ambiguous. Gives a notice for each title that it skips.
Layout find_layout(const TextFile& file, const HeaderRule& header, const TableOptions& options,
                   const Reporter& reporter);

[[noreturn]] void refuse_doubtful_header(const Layout& layout, std::string_view flag,
                                         std::string_view reason = "no other row has its ids");

}  // namespace hindsight::text
