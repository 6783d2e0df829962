#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/io/text/lines.h>

namespace hindsight::text {

inline constexpr int64_t kMostColumns = int64_t{1} << 20;
inline constexpr int64_t kLongestQuotedCell = int64_t{1} << 20;

/// As a separator: any run of spaces and tabs.
inline constexpr char kBlanks = ' ';
/// As a separator: each line is one cell.
inline constexpr char kNoSeparator = '\n';

/// Cuts lines into cells, with double quotes as in RFC 4180. It trims the cells, and passes over
/// empty rows and, with `comments`, lines that begin with `#` or `%`.
class CellReader {
 public:
  CellReader(std::unique_ptr<ByteStream> stream, char separator, bool comments = true);

  /// Returns false at the end.
  bool next();
  /// Takes the row that begins with `line`, the last of `lines()`. Returns false if there is none.
  bool split(std::string_view line);

  /// They last until the next row. A comment has none.
  const std::vector<std::string_view>& cells() const { return cells_; }
  LineReader& lines() { return lines_; }
  const LineReader& lines() const { return lines_; }

  /// The last comment above the first row, without its mark.
  const std::string& leading_comment() const { return leading_comment_; }

 private:
  bool is_padding(char letter) const;
  void skip_padding(std::string_view& rest) const;
  size_t plain_length(std::string_view rest) const;
  void read_quoted(std::string_view& rest, std::string& cell);
  void split_plain(std::string_view rest);
  void split_quoted(std::string_view rest);
  bool pass_separator(std::string_view& rest, size_t cells) const;

  LineReader lines_;
  char separator_;
  bool comments_;
  std::vector<std::string_view> cells_;
  std::vector<std::string> unquoted_;
  std::string leading_comment_;
  bool had_row_ = false;
};

}  // namespace hindsight::text
