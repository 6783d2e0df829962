#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/labels/missing_labels.h>
#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/io/text/words.h>

namespace hindsight {
namespace {

bool is_blank_label(std::string_view value) { return text::is_one_of(value, {"", "nan"}); }

// 7.0 is 7.
std::optional<int64_t> whole_label(std::string_view value) {
  const size_t point = std::min(value.find('.'), value.size());
  if (value.find_first_not_of('0', point + 1) != std::string_view::npos) return std::nullopt;
  return text::parse_integer(value.substr(0, point));
}

bool is_usual_missing_word(std::string_view value) {
  return text::is_missing(value) || text::is_one_of(value, {"unknown", "unlabeled", "unlabelled"});
}

bool is_listed_label(std::string_view value, const std::vector<std::string>& listed) {
  const std::optional<int64_t> number = whole_label(value);
  return std::ranges::any_of(listed, [&](const std::string& item) {
    return number ? number == whole_label(item) : text::same_word(value, item);
  });
}

[[noreturn]] void refuse_doubtful_label(std::string_view source, std::string_view value,
                                        std::string_view reason) {
  // The flag's own word stands for no value, unless it is one of a list.
  const std::string listed = value == "none" ? "None" : printable(value);
  throw InputError(
      "{}: the label '{}' may be a class or mean no label{}; pass --missing-label none if every "
      "value is a class, or list those that are not, as in --missing-label {}",
      source, printable(value), reason, listed);
}

// Whether the last of these rising numbers lies far above classes that count up from about 0.
bool last_stands_apart(const std::vector<int64_t>& numbers) {
  if (numbers.size() < 3) return false;
  const int64_t highest_class = numbers[numbers.size() - 2];
  return highest_class < 2 * std::ssize(numbers) && highest_class < numbers.back() / 4 * 3;
}

// The integer that means no label by default, if there is one.
std::optional<int64_t> usual_missing_number(std::span<const std::string> values,
                                            std::string_view source) {
  std::optional<int64_t> negative;
  bool fractions = false;
  bool other_marker = false;
  std::vector<int64_t> others;
  for (const std::string_view value : values) {
    if (text::is_one_of(value, {"none", "-", "missing"})) refuse_doubtful_label(source, value, "");
    const int64_t number = whole_label(value).value_or(INT64_MAX);
    fractions = fractions || (number == INT64_MAX && text::is_number(value));
    if (is_usual_missing_word(value)) {
      other_marker = true;
    } else if (number >= 0) {
      others.push_back(number);
    } else if (negative.value_or(number) == number) {
      negative = number;
    } else if (!fractions) {
      refuse_doubtful_label(source, value, ", since several labels are negative");
    }
  }
  std::ranges::sort(others);
  others.erase(std::ranges::unique(others).begin(), others.end());
  if (negative == -1 && others == std::vector<int64_t>{1}) return std::nullopt;
  if (negative == -1 && other_marker && others == std::vector<int64_t>{0, 1}) {
    refuse_doubtful_label(source, "-1", ", since other nodes are marked as unlabelled otherwise");
  }
  if (fractions || !last_stands_apart(others)) return negative;
  // Unsigned types store -1 as their highest value. Surveys write 99 for "other" too.
  const std::string last = std::to_string(others.back());
  const bool wrapped = std::ranges::count(std::array<int64_t, 3>{UINT8_MAX, UINT16_MAX, UINT32_MAX},
                                          others.back()) > 0;
  if (wrapped && !negative) return others.back();
  if (wrapped || (last.size() > 1 && last.find_first_not_of('9') == std::string::npos))
    refuse_doubtful_label(source, last, ", since it lies far above the others");
  return negative;
}

// Release 0.1 took every negative integer for no label, and fewer words.
std::vector<bool> find_as_first_release(std::span<const std::string> values) {
  std::vector<bool> missing;
  std::vector<std::optional<int64_t>> classes;
  for (const std::string_view value : values) {
    missing.push_back(text::is_missing(value) || whole_label(value).value_or(0) < 0);
    if (!missing.back()) classes.push_back(whole_label(value));
  }
  for (size_t at = 0; at < values.size() && classes.size() == 1 && classes.front() == 1; ++at) {
    if (whole_label(values[at]) == -1) missing[at] = false;
  }
  return missing;
}

}  // namespace

std::vector<bool> find_missing_labels(std::span<const std::string> values, std::string_view source,
                                      const LoadOptions& options) {
  std::vector<std::string> listed = options.missing_labels;
  const bool by_default = listed.empty();
  if (by_default && !DataRules(options).weighs_missing_labels) return find_as_first_release(values);
  if (listed == std::vector<std::string>{"none"}) listed.clear();
  if (by_default) {
    if (const auto number = usual_missing_number(values, source))
      listed = {std::to_string(*number)};
  }
  std::vector<bool> missing;
  std::vector<std::string> taken;
  for (const std::string_view value : values) {
    const bool marker =
        is_listed_label(value, listed) || (by_default && is_usual_missing_word(value));
    missing.push_back(marker || is_blank_label(value));
    if (marker && !is_blank_label(value)) taken.push_back(printable(value));
  }
  if (by_default && !taken.empty()) {
    options.reporter.notice(
        fmt::format("{}: '{}' stands for no label; if it is a class, pass --missing-label none",
                    source, fmt::join(taken, "' or '")));
  }
  return missing;
}

}  // namespace hindsight
