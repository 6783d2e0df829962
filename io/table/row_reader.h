#pragma once

#include <optional>
#include <string_view>

#include <hindsight/io/table/columns.h>
#include <hindsight/io/table/id_dictionary.h>

namespace hindsight::table {

/// A cell as pandas writes it to a CSV file. The text may lie in `buffer`.
std::string_view spelling(const Cell& cell, std::string& buffer);

/// Cuts a list such as `[1, 2]`, `(1, 2)`, `1;2` or NumPy's `[1. 2.]` into its items.
void split_list(std::string_view list, std::vector<std::string_view>& items);

/// One pass over a table, which reads cells as what their roles call for. Every fault is an
/// InputError that names the row.
class RowReader {
 public:
  /// `table` must outlive it.
  RowReader(const Columns& table, ColumnList wanted, const Reporter& reporter);
  /// Over just `rows` of a table that can look them up.
  RowReader(const Columns& table, ColumnList wanted, std::span<const int64_t> rows);

  /// Returns false at the end.
  bool next() { return rows_->next(); }
  const Rows& rows() const { return *rows_; }

  /// It lasts until the next cell is read.
  std::string_view text(size_t column) { return spelling(cells_[column], buffer_); }
  /// The items of a list, which are empty if it is missing; or just the text of any other cell.
  std::span<const std::string_view> items(size_t column);
  IdCode id(size_t column, IdDictionary& ids) {
    const auto* number = std::get_if<int64_t>(&cells_[column]);
    if (number != nullptr && *number >= 0 && *number < kSmallIds) return code_of_small(*number);
    return in_column(column, [&] { return ids.add(text(column)); });
  }
  /// A finite number or a truth value, if the cell is one. A table has one decimal mark throughout.
  std::optional<float> number(size_t column);
  /// That of a cell that has a number, before it is rounded to float32.
  double unrounded(size_t column);
  /// Appends the cell's number, or those of its list. Returns false unless all are finite.
  bool append_numbers(size_t column, std::vector<float>& numbers);
  /// The same for a list of any length, which may be missing.
  bool append_list(size_t column, std::vector<float>& numbers);

  /// Returns what `read` does, and adds the place to its InputError.
  template <typename Read>
  std::invoke_result_t<Read> in_column(size_t column, const Read& read) const {
    try {
      return read();
    } catch (const InputError& fault) {
      refuse("column {}: {}", table_->title(column), fault.what());
    }
  }
  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) const {
    throw InputError("{}: {}", rows_->place(), fmt::format(message, std::forward<Args>(args)...));
  }

 private:
  std::optional<float> parse_number(size_t column, std::string_view written);
  void check_decimal_mark(std::string_view written, char mark);
  void require_length(size_t column, size_t length) const;

  const Columns* table_;
  std::unique_ptr<Rows> rows_;
  std::span<const Cell> cells_ = rows_->cells();
  std::string buffer_;
  std::vector<std::string_view> items_;
  char decimal_mark_ = table_->text.decimal_mark;
};

}  // namespace hindsight::table
