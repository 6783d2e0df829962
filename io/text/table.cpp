#include <algorithm>
#include <cmath>

#include <hindsight/io/dataset.h>
#include <hindsight/io/input_file.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/io/text/table.h>

namespace hindsight::text {
namespace {

// As in 1,234 or 12.500.
bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && number.front() != '0' &&
         std::ranges::all_of(number.substr(at + 1), is_digit);
}

bool shows_decimal_mark(const Layout& layout, char mark) {
  const auto shows = [&](std::string_view cell) {
    return cell.find(mark) != std::string_view::npos && is_number(cell) &&
           !may_group_thousands(cell, mark);
  };
  return std::ranges::any_of(layout.sample,
                             [&](const Row& row) { return std::ranges::any_of(row, shows); });
}

int64_t parse_id_feature(std::string_view text) {
  if (is_missing(text)) return IdFeatures::kMissing;
  std::optional<int64_t> id = parse_integer(text);
  const bool negative = text.starts_with('-');
  if (!id) id = parse_integer(integer_saved_as_float(text.substr(negative ? 1 : 0)).value_or(""));
  if (id) return negative && *id != 0 ? IdFeatures::kMissing : *id;
  if (groups_thousands(text)) {
    throw InputError("'{}' has decimals or a thousands separator; write plain integers",
                     printable(text));
  }
  throw InputError(
      "'{}' is not an integer below 2^63, as --id-features needs; give each value a number, the "
      "same in every graph",
      printable(text));
}

}  // namespace

Table::Table(const Layout& layout, const Reporter& reporter)
    : layout_(&layout),
      reader_(layout.file.read(reporter), layout.separator),
      decimal_mark_(layout.decimal_mark) {
  while (lines().number() < layout.skipped_lines && reader_.next()) {
  }
}

bool Table::next() {
  for (std::string_view line; lines().next(line);) {
    if (accept(line)) return true;
  }
  return false;
}

bool Table::accept(std::string_view line) {
  const size_t width = layout_->width();
  if (!reader_.split(line)) {
    if (reader_.cells().size() >= width) last_empty_row_ = lines().number();
    return false;
  }
  if (reader_.cells().size() != width || layout_->cells.back() + 1 != width) check_width();
  return !repeats_header();
}

void Table::check_width() const {
  const std::vector<std::string_view>& cells = reader_.cells();
  const std::vector<size_t>& columns = layout_->cells;
  if (!columns.empty() && cells.size() <= columns.back()) {
    refuse("it ends after {} of the table's {} cells; complete or remove it", cells.size(),
           columns.back() + 1);
  }
  for (size_t at = 0; at < cells.size(); ++at) {
    if (cells[at].empty() || std::ranges::binary_search(columns, at)) continue;
    refuse(
        "cell {}, '{}', is outside the table's {} columns; quote cells that hold the separator, "
        "and name every column in a header",
        at + 1, printable(cells[at]), columns.size());
  }
}

// As it does where files were joined end to end.
bool Table::repeats_header() const {
  const Row& names = layout_->names;
  for (size_t column = 0; column < names.size(); ++column) {
    if (cell(column) != names[column]) return false;
  }
  return !names.empty() && !is_number(names.front());
}

IdCode Table::id(size_t column, IdDictionary& ids) const {
  try {
    return ids.add(cell(column));
  } catch (const InputError& fault) {
    refuse("column {}: {}", layout_->title(column), fault.what());
  }
}

int64_t Table::id_feature(size_t column) const {
  try {
    return parse_id_feature(cell(column));
  } catch (const InputError& fault) {
    refuse("column {}: {}", layout_->title(column), fault.what());
  }
}

std::optional<float> Table::number(size_t column) {
  const std::string_view text = cell(column);
  if (text.size() == 1 && is_digit(text.front())) return static_cast<float>(text.front() - '0');
  const bool comma = text.find(',') != std::string_view::npos;
  const std::optional<float> value = comma ? parse_decimal(text) : parse_float(text);
  if (!value) {
    if (groups_thousands(text)) {
      refuse("column {}: '{}' has a thousands separator; save the numbers without",
             layout_->title(column), printable(text));
    }
    const std::optional<bool> truth = parse_truth(text);
    return truth.has_value() ? std::optional(*truth ? 1.0F : 0.0F) : std::nullopt;
  }
  const char mark = comma ? ',' : '.';
  if (mark != decimal_mark_ && text.find(mark) != std::string_view::npos) {
    check_decimal_mark(text, mark);
  }
  return std::isfinite(*value) ? value : std::nullopt;
}

void Table::check_decimal_mark(std::string_view text, char mark) {
  if (decimal_mark_ != 0) {
    refuse(
        "'{}' does not fit the table's decimal {}; write all numbers alike, without thousands "
        "separators",
        printable(text), decimal_mark_ == ',' ? "commas" : "points");
  }
  // Semicolons separate the cells where commas are decimal and points group thousands.
  const bool usual = mark == '.' && layout_->separator != ';';
  if (!usual && may_group_thousands(text, mark) && !shows_decimal_mark(*layout_, mark)) {
    refuse(
        "'{}' may have decimals or a thousands separator; pass --decimal {}, or remove such "
        "separators",
        printable(text), mark == ',' ? "comma" : "point");
  }
  decimal_mark_ = mark;
}

void Table::warn_of_doubtful_comments(const Reporter& reporter) const {
  if (reader_.doubtful_comment() == 0) return;
  reporter.notice(fmt::format(
      "warning: {}, line {}: skipped as a comment, like every line that begins with # or %; put "
      "ids that begin so in quotes",
      layout_->file.name, reader_.doubtful_comment()));
}

}  // namespace hindsight::text
