#include <array>
#include <cctype>
#include <charconv>

#include <fmt/format.h>

#include <hindsight/core/budget.h>

namespace hindsight {
namespace {

constexpr std::array<std::string_view, 5> kBinaryUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
constexpr int kLargestUnit = kBinaryUnits.size() - 1;

constexpr int64_t binary_unit(int power) { return int64_t{1} << (10 * power); }

std::string_view without_spaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::optional<int64_t> unit_bytes(std::string_view name) {
  std::string unit(name);
  for (char& letter : unit) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (unit.empty() || unit == "b") return 1;
  const size_t prefix = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = std::string_view(unit).substr(1);
  if (prefix == std::string_view::npos || !(rest.empty() || rest == "ib" || rest == "b")) return {};
  int64_t bytes = 1;
  for (size_t power = 0; power <= prefix; ++power) bytes *= rest == "b" ? 1000 : 1024;
  return bytes;
}

// The whole bytes in 0.`digits` of a unit. In integers, since 0.29 * 100 is below 29 in binary.
int64_t fraction_of(int64_t unit, std::string_view digits) {
  int64_t bytes = 0;
  for (; !digits.empty(); digits.remove_suffix(1)) {
    bytes = (bytes + (digits.back() - '0') * unit) / 10;
  }
  return bytes;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<int64_t> parse_bytes(std::string_view text) {
  text = without_spaces(text);
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  const std::optional<int64_t> unit = unit_bytes(without_spaces(text));
  if (!unit || (whole.empty() && fraction.empty())) return {};
  // "1.5" is a forgotten unit, not a byte and a half.
  if (*unit == 1 && !fraction.empty()) return {};
  int64_t count = 0;
  if (!whole.empty() &&
      std::from_chars(whole.data(), whole.data() + whole.size(), count).ec != std::errc()) {
    return {};
  }
  const int64_t part = fraction_of(*unit, fraction);
  if (count > (INT64_MAX - part) / *unit) return {};
  return count * *unit + part;
}

std::string exact_bytes(int64_t bytes) {
  int power = bytes == 0 ? 0 : kLargestUnit;
  while (bytes % binary_unit(power) != 0) --power;
  return fmt::format("{}{}", bytes / binary_unit(power), kBinaryUnits[power]);
}

std::string readable_bytes(int64_t bytes) {
  int power = kLargestUnit;
  while (power > 0 && bytes < binary_unit(power)) --power;
  const int64_t unit = binary_unit(power);
  const int64_t whole = bytes / unit;
  int64_t steps = 100;  // Per unit, for three significant digits.
  if (whole >= 10) steps = whole >= 100 ? 1 : 10;
  const int64_t rounded = whole * steps + (bytes % unit * steps + unit - 1) / unit;
  return fmt::format("{} {}", static_cast<double>(rounded) / static_cast<double>(steps),
                     kBinaryUnits[power]);
}

}  // namespace hindsight
