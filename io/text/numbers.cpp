#include <charconv>
#include <cmath>
#include <limits>
#include <type_traits>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::text {
namespace {

// Returns where the number at `first` ends, or null if there is none.
template <typename T>
const char* read_number(const char* first, const char* last, T& value) {
  if (last - first > 1 && first[0] == '+' && first[1] != '-') ++first;
  const auto [end, error] = std::from_chars(first, last, value);
  if constexpr (std::is_same_v<T, float>) {
    if (error == std::errc::result_out_of_range) {
      double wide = 0;
      if (read_number(first, last, wide) == nullptr) return nullptr;
      const float size = std::abs(wide) < 1 ? 0 : std::numeric_limits<float>::infinity();
      value = wide < 0 ? -size : size;
      return end;
    }
  }
  return error == std::errc() ? end : nullptr;
}

template <typename T>
std::optional<T> parse_whole(std::string_view text) {
  T value{};
  const char* const last = text.data() + text.size();
  if (text.empty() || read_number(&text.front(), last, value) != last) return std::nullopt;
  return value;
}

const char* past_blanks(const char* at, const char* last) {
  while (at != last && (*at == ' ' || *at == '\t')) ++at;
  return at;
}

template <typename T>
void append_numbers(const LineReader& lines, const char* at, const char* last,
                    std::vector<T>& numbers) {
  constexpr bool kFloats = std::is_floating_point_v<T>;
  for (;;) {
    T value = std::numeric_limits<T>::quiet_NaN();
    const bool empty = at == last || *at == ',';
    const char* const end = empty && kFloats ? at : read_number(at, last, value);
    const char* const next = end == nullptr ? nullptr : past_blanks(end, last);
    if (end == nullptr || (next == end && next != last && *next != ',')) {
      const std::string_view rest(at, last);
      lines.refuse("expected {}, got '{}'", kFloats ? "a number" : "an integer",
                   printable(rest.substr(0, rest.find(','))));
    }
    numbers.push_back(value);
    if (next == last) return;
    at = *next == ',' ? past_blanks(next + 1, last) : next;
  }
}

template <typename T>
int64_t append_next_row(LineReader& lines, std::vector<T>& numbers) {
  const int64_t before = std::ssize(numbers);
  for (std::string_view line; std::ssize(numbers) == before && lines.next(line);) {
    const char* const last = line.data() + line.size();
    const char* const first = past_blanks(last - line.size(), last);
    if (first != last) append_numbers(lines, first, last, numbers);
  }
  return std::ssize(numbers) - before;
}

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text) { return parse_whole<int64_t>(text); }

std::optional<float> parse_float(std::string_view text) { return parse_whole<float>(text); }

std::optional<double> parse_double(std::string_view text) { return parse_whole<double>(text); }

int64_t append_row(LineReader& lines, std::vector<int64_t>& numbers) {
  return append_next_row(lines, numbers);
}

int64_t append_row(LineReader& lines, std::vector<float>& numbers) {
  return append_next_row(lines, numbers);
}

}  // namespace hindsight::text
