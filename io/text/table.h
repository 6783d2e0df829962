#pragma once

#include <optional>
#include <string_view>

#include <hindsight/io/text/cells.h>
#include <hindsight/io/text/id_dictionary.h>
#include <hindsight/io/text/layout.h>

namespace hindsight::text {

/// One pass over the rows of a table. Every fault is an InputError that names the line.
class Table {
 public:
  /// `layout` must outlive it.
  Table(const Layout& layout, const Reporter& reporter);

  /// Returns false at the end.
  bool next();
  /// For a caller that takes `lines()` itself; see CellReader::split.
  bool accept(std::string_view line);
  LineReader& lines() { return reader_.lines(); }

  std::string_view cell(size_t column) const { return reader_.cells()[layout_->cells[column]]; }
  IdCode id(size_t column, IdDictionary& ids) const;
  /// An integer from 0, or IdFeatures::kMissing if the cell is missing or negative.
  int64_t id_feature(size_t column) const;
  /// A finite number or a truth value, if the cell is one. A table has one decimal mark throughout.
  std::optional<float> number(size_t column);

  /// The line of the latest row that was skipped for having only empty cells, or 0.
  int64_t last_empty_row() const { return last_empty_row_; }
  /// Call it after the last row.
  void warn_of_doubtful_comments(const Reporter& reporter) const;

  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) const {
    reader_.lines().refuse(message, std::forward<Args>(args)...);
  }

 private:
  void check_width() const;
  bool repeats_header() const;
  void check_decimal_mark(std::string_view text, char mark);

  const Layout* layout_;
  CellReader reader_;
  char decimal_mark_;
  int64_t last_empty_row_ = 0;
};

}  // namespace hindsight::text
