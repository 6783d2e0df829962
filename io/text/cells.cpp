#include <algorithm>
#include <utility>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/text/cells.h>
#include <hindsight/io/text/words.h>

namespace hindsight::text {

CellReader::CellReader(std::unique_ptr<ByteStream> stream, char separator, bool comments)
    : lines_(std::move(stream)), separator_(separator), comments_(comments) {}

bool CellReader::next() {
  for (std::string_view line; lines_.next(line);) {
    if (split(line)) return true;
  }
  return false;
}

bool CellReader::split(std::string_view line) {
  cells_.clear();
  skip_padding(line);
  if (comments_ && (line.starts_with('#') || line.starts_with('%'))) {
    if (!had_row_) leading_comment_ = line.substr(1);
    return false;
  }
  if (line.find('"') == std::string_view::npos) {
    split_plain(line);
  } else {
    split_quoted(line);
  }
  if (std::ranges::all_of(cells_, &std::string_view::empty)) return false;
  had_row_ = true;
  return true;
}

bool CellReader::is_padding(char letter) const {
  return letter == ' ' || (letter == '\t' && separator_ != '\t');
}

void CellReader::skip_padding(std::string_view& rest) const {
  while (!rest.empty() && is_padding(rest.front())) rest.remove_prefix(1);
}

size_t CellReader::plain_length(std::string_view rest) const {
  const char other = separator_ == kBlanks ? '\t' : separator_;
  size_t length = 0;
  while (length < rest.size() && rest[length] != separator_ && rest[length] != other) ++length;
  return length;
}

// Returns false after the row's last cell.
bool CellReader::pass_separator(std::string_view& rest, size_t cells) const {
  if (std::cmp_greater(cells, kMostColumns)) {
    lines_.refuse("it has over {} cells; give wide features in sparse form", kMostColumns);
  }
  if (rest.empty()) return false;
  rest.remove_prefix(1);
  skip_padding(rest);
  return separator_ != kBlanks || !(rest.empty() || rest.starts_with("# "));
}

void CellReader::split_plain(std::string_view rest) {
  do {
    const std::string_view cell = rest.substr(0, plain_length(rest));
    const bool bare = !cell.empty() && is_digit(cell.front()) && is_digit(cell.back());
    cells_.push_back(bare ? cell : trimmed(cell));
    rest.remove_prefix(cell.size());
  } while (pass_separator(rest, cells_.size()));
}

// The cells are copied, since one may go on in the next line.
void CellReader::split_quoted(std::string_view rest) {
  unquoted_.clear();
  do {
    std::string& cell = unquoted_.emplace_back();
    const bool quoted = rest.starts_with('"');
    if (quoted) read_quoted(rest, cell);
    const size_t length = plain_length(rest);
    const std::string_view plain = trimmed(rest.substr(0, length));
    if (quoted && !plain.empty()) {
      lines_.refuse("'{}' follows a closing quote; write a quote within a quoted cell twice",
                    printable(plain));
    }
    cell = quoted ? trimmed(cell) : plain;
    rest.remove_prefix(length);
  } while (pass_separator(rest, unquoted_.size()));
  cells_.assign(unquoted_.begin(), unquoted_.end());
}

void CellReader::read_quoted(std::string_view& rest, std::string& cell) {
  const int64_t first_line = lines_.number();
  rest.remove_prefix(1);
  for (;;) {
    const size_t quote = rest.find('"');
    cell += rest.substr(0, quote);
    if (quote != std::string_view::npos) {
      rest.remove_prefix(quote + 1);
      if (!rest.starts_with('"')) return;
      cell += '"';
      rest.remove_prefix(1);
    } else if (std::ssize(cell) <= kLongestQuotedCell && lines_.next(rest)) {
      cell += '\n';
    } else {
      throw InputError("{}, line {}: a quote opens here and is not closed; close it",
                       lines_.stream().name(), first_line);
    }
  }
}

}  // namespace hindsight::text
