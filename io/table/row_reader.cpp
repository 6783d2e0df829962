#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/ranges.h>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/row_reader.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::table {
namespace {

bool shows_decimal_mark(const Columns& table, char mark) {
  const auto shows = [&](std::string_view cell) {
    return cell.find(mark) != std::string_view::npos && text::is_number(cell) &&
           !text::groups_thousands(cell);
  };
  return std::ranges::any_of(table.sample,
                             [&](const Row& row) { return std::ranges::any_of(row, shows); });
}

std::optional<float> truth_as_number(std::string_view written) {
  const std::optional<bool> truth = text::parse_truth(written);
  return truth.has_value() ? std::optional(*truth ? 1.0F : 0.0F) : std::nullopt;
}

ColumnList rising(ColumnList columns) {
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  return columns;
}

struct Speller {
  std::string operator()(std::monostate) const { return ""; }
  std::string operator()(std::string_view written) const { return std::string(written); }
  std::string operator()(bool truth) const { return truth ? "True" : "False"; }
  std::string operator()(int64_t number) const { return fmt::to_string(number); }
  template <std::floating_point Float>
  std::string operator()(Float number) const {
    if (std::isnan(number)) return "";
    if (number != std::floor(number)) return fmt::to_string(number);
    // The exponent shows that a whole number may have lost digits.
    const bool exact = std::abs(number) < std::ldexp(1, std::numeric_limits<Float>::digits);
    return exact ? fmt::format("{:.1f}", number) : fmt::format("{:e}", number);
  }
  template <typename T>
  std::string operator()(std::span<const T> list) const {
    return fmt::format("[{}]", fmt::join(list, ", "));
  }
};

}  // namespace

std::string_view spelling(const Cell& cell, std::string& buffer) {
  if (const auto* written = std::get_if<std::string_view>(&cell)) return text::trimmed(*written);
  buffer = std::visit(Speller(), cell);
  return buffer;
}

void split_list(std::string_view list, std::vector<std::string_view>& items) {
  constexpr std::string_view kBetween = " ,;|\t\n[](){}";
  items.clear();
  if (const size_t end = list.rfind(']'); end != std::string_view::npos) {
    // What follows may be NumPy's `, dtype=float32)`.
    if (list.ends_with(')')) list = list.substr(0, end);
  }
  for (size_t at = 0; (at = list.find_first_not_of(kBetween, at)) != std::string_view::npos;) {
    const size_t end = std::min(list.find_first_of(kBetween, at), list.size());
    const std::string_view item = list.substr(at, end - at);
    // Python prints array([1, 2]), tensor([1, 2]) and [np.float64(1)].
    const bool wraps = item == "array" || item == "tensor" || item.starts_with("np.");
    if (!wraps) items.push_back(item);
    at = end;
  }
}

RowReader::RowReader(const Columns& table, ColumnList wanted, const Reporter& reporter)
    : table_(&table), rows_(table.open(rising(std::move(wanted)), reporter)) {}

RowReader::RowReader(const Columns& table, ColumnList wanted, std::span<const int64_t> rows)
    : table_(&table), rows_(table.look_up(rows, rising(std::move(wanted)))) {}

std::span<const std::string_view> RowReader::items(size_t column) {
  const std::string_view written = text(column);
  const int64_t length = table_->lists[column].length;
  if (length == 0) {
    items_.assign(1, written);
  } else if (text::is_missing(written)) {
    items_.assign(length, "");
  } else {
    split_list(written, items_);
    require_length(column, items_.size());
  }
  return items_;
}

std::optional<float> RowReader::number(size_t column) {
  const auto read = [&]<typename T>(const T& value) -> std::optional<float> {
    if constexpr (std::is_arithmetic_v<T>) return static_cast<float>(value);
    if constexpr (std::is_same_v<T, std::string_view>) return parse_number(column, value);
    return std::nullopt;
  };
  const std::optional<float> value = std::visit(read, cells_[column]);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<float> RowReader::parse_number(size_t column, std::string_view written) {
  if (written.size() == 1 && text::is_digit(written[0]))
    return static_cast<float>(written[0] - '0');
  const bool comma = written.find(',') != std::string_view::npos;
  const std::optional<float> value =
      comma ? text::parse_decimal(written) : text::parse_float(written);
  if (!value) {
    if (text::groups_thousands(written)) {
      refuse("column {}: '{}' has a thousands separator; save the numbers without",
             table_->title(column), printable(written));
    }
    const std::string_view bare = text::trimmed(written);
    return bare == written ? truth_as_number(written) : text::parse_float(bare);
  }
  const char mark = comma ? ',' : '.';
  if (mark != decimal_mark_ && written.find(mark) != std::string_view::npos) {
    check_decimal_mark(written, mark);
  }
  return value;
}

double RowReader::unrounded(size_t column) {
  if (const auto* value = std::get_if<double>(&cells_[column])) return *value;
  if (const auto* value = std::get_if<float>(&cells_[column])) return *value;
  if (const auto* value = std::get_if<int64_t>(&cells_[column])) return static_cast<double>(*value);
  std::string written(text(column));
  std::ranges::replace(written, ',', '.');
  return text::parse_double(written).value_or(truth_as_number(written).value_or(0));
}

bool RowReader::append_numbers(size_t column, std::vector<float>& numbers) {
  if (table_->lists[column].length == 0) {
    // Most features of a typed table are floats, and need none of the general way's steps.
    if (const auto* narrow = std::get_if<float>(&cells_[column]))
      return std::isfinite(numbers.emplace_back(*narrow));
    if (const auto* wide = std::get_if<double>(&cells_[column]))
      return std::isfinite(numbers.emplace_back(static_cast<float>(*wide)));
    const std::optional<float> value = number(column);
    if (value) numbers.push_back(*value);
    return value.has_value();
  }
  const size_t before = numbers.size();
  if (!append_list(column, numbers)) return false;
  require_length(column, numbers.size() - before);
  return true;
}

bool RowReader::append_list(size_t column, std::vector<float>& numbers) {
  const size_t before = numbers.size();
  if (const auto* floats = std::get_if<std::span<const float>>(&cells_[column])) {
    numbers.insert(numbers.end(), floats->begin(), floats->end());
  } else if (const auto* integers = std::get_if<std::span<const int64_t>>(&cells_[column])) {
    for (const int64_t integer : *integers) numbers.push_back(static_cast<float>(integer));
  } else if (const std::string_view written = text(column); !text::is_missing(written)) {
    split_list(written, items_);
    for (const std::string_view item : items_) {
      const std::optional<float> value = text::parse_float(item);
      numbers.push_back(value ? *value : truth_as_number(item).value_or(NAN));
    }
  }
  return std::ranges::all_of(std::span(numbers).subspan(before),
                             [](float value) { return std::isfinite(value); });
}

void RowReader::require_length(size_t column, size_t length) const {
  if (std::cmp_equal(length, table_->lists[column].length)) return;
  refuse(
      "column {} has a list of {} numbers, but began with one of {}; make them equally long, or if "
      "they number the features that are 1, pass --sparse-column",
      table_->title(column), length, table_->lists[column].length);
}

void RowReader::check_decimal_mark(std::string_view written, char mark) {
  if (decimal_mark_ != 0) {
    refuse(
        "'{}' does not fit the table's decimal {}; write all numbers alike, without thousands "
        "separators",
        printable(written), decimal_mark_ == ',' ? "commas" : "points");
  }
  const bool usual = mark == '.' && !table_->text.points_may_group;
  if (!usual && text::groups_thousands(written) && !shows_decimal_mark(*table_, mark)) {
    refuse(
        "'{}' may have decimals or a thousands separator; pass --decimal {}, or remove such "
        "separators",
        printable(written), mark == ',' ? "comma" : "point");
  }
  decimal_mark_ = mark;
}

}  // namespace hindsight::table
