#pragma once

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/core/budget.h>
#include <hindsight/core/error.h>
#include <hindsight/engine/recipe/option_list.h>

namespace hindsight {

/// How values of one type are written in a flag. `parse` returns false for text that is not one.
template <typename T>
struct Syntax {
  static constexpr KeyType kType = std::is_integral_v<T> ? KeyType::kInteger : KeyType::kNumber;
  static constexpr std::string_view kForm = std::is_integral_v<T> ? "N" : "X";
  static constexpr std::string_view kWhole =
      std::is_unsigned_v<T> ? "a whole number from 0" : "a whole number";
  static constexpr std::string_view kMeaning = std::is_integral_v<T> ? kWhole : "a number";

  static bool parse(std::string_view text, T& value) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
    // TOML has no integers beyond the signed range, so a run could not record them.
    if constexpr (std::is_unsigned_v<T>)
      return error == std::errc() && stop == end && value <= INT64_MAX;
    return error == std::errc() && stop == end;
  }
  static std::string format(T value) { return fmt::to_string(value); }
};

template <>
struct Syntax<bool> {
  static constexpr KeyType kType = KeyType::kSwitch;
  static constexpr std::string_view kForm = "true|false";
  static constexpr std::string_view kMeaning = "true or false";

  static bool parse(std::string_view text, bool& value) {
    value = text == "true";
    return value || text == "false";
  }
  static std::string format(bool value) { return fmt::to_string(value); }
};

template <>
struct Syntax<std::string> {
  static constexpr KeyType kType = KeyType::kText;
  static constexpr std::string_view kForm = "TEXT";
  static constexpr std::string_view kMeaning = "text";

  static bool parse(std::string_view text, auto& value) {
    value = text;
    return true;
  }
  static std::string format(const std::string& value) { return value; }
};

template <>
struct Syntax<std::filesystem::path> : Syntax<std::string> {
  static constexpr std::string_view kForm = "DIR";
};

/// For a key that holds a number of bytes.
struct SizeSyntax {
  static constexpr KeyType kType = KeyType::kText;
  static constexpr std::string_view kForm = "SIZE";
  static constexpr std::string_view kMeaning = "a size such as 512MiB or 1.5GiB";

  static bool parse(std::string_view text, std::optional<int64_t>& value) {
    value = parse_bytes(text);
    return value || text == "auto";
  }
  static std::string format(std::optional<int64_t> value) {
    return value ? exact_bytes(*value) : "";
  }
};

template <typename T>
struct Syntax<std::optional<T>> : Syntax<T> {
  static bool parse(std::string_view text, std::optional<T>& value) {
    return Syntax<T>::parse(text, value.emplace());
  }
  static std::string format(const std::optional<T>& value) {
    return value ? Syntax<T>::format(*value) : "";
  }
};

template <typename Parse>
bool parse_each(std::string_view list, const Parse& parse) {
  return std::ranges::all_of(list | std::views::split(','), [&](const auto& item) {
    return parse(std::string_view(item.begin(), item.end()));
  });
}

template <>
struct Syntax<std::vector<std::string>> : Syntax<std::string> {
  static constexpr std::string_view kForm = "NAME,...";

  static bool parse(std::string_view text, std::vector<std::string>& values) {
    values.clear();
    return parse_each(text,
                      [&](std::string_view item) { return !values.emplace_back(item).empty(); });
  }
  static std::string format(const std::vector<std::string>& values) {
    return fmt::to_string(fmt::join(values, ","));
  }
};

/// For a question that is otherwise answered from the data.
struct AnswerSyntax {
  static constexpr KeyType kType = KeyType::kText;
  static constexpr std::string_view kForm = "yes|no";
  static constexpr std::string_view kMeaning = "yes or no";

  static bool parse(std::string_view text, std::optional<bool>& value) {
    value = text == "yes" || text == "true";
    return *value || text == "no" || text == "false";
  }
  static std::string format(std::optional<bool> value) {
    if (!value) return "";
    return *value ? "yes" : "no";
  }
};

template <typename Number>
struct Syntax<std::vector<Number>> {
  static constexpr bool kWhole = std::is_integral_v<Number>;
  static constexpr KeyType kType = KeyType::kNumbers;
  static constexpr std::string_view kForm = kWhole ? "N,N,..." : "X,X,...";
  static constexpr std::string_view kMeaning =
      kWhole ? "whole numbers with commas between them" : "numbers with commas between them";

  static bool parse(std::string_view text, std::vector<Number>& values) {
    values.clear();
    return parse_each(text, [&](std::string_view item) {
      return Syntax<Number>::parse(item, values.emplace_back());
    });
  }
  static std::string format(const std::vector<Number>& values) {
    return fmt::to_string(fmt::join(values, ","));
  }
};

template <>
struct Syntax<std::map<std::string, double>> {
  static constexpr KeyType kType = KeyType::kNamedNumbers;
  static constexpr std::string_view kForm = "NAME=X,...";
  static constexpr std::string_view kMeaning = "pairs such as layers.0=0.0005";

  static bool parse(std::string_view text, std::map<std::string, double>& values) {
    values.clear();
    return parse_each(text, [&](std::string_view item) {
      const size_t equals = item.find('=');
      return equals != std::string_view::npos &&
             Syntax<double>::parse(item.substr(equals + 1),
                                   values[std::string(item.substr(0, equals))]);
    });
  }
  static std::string format(const std::map<std::string, double>& values) {
    std::vector<std::string> pairs;
    pairs.reserve(values.size());
    for (const auto& [name, value] : values) pairs.push_back(fmt::format("{}={}", name, value));
    return fmt::to_string(fmt::join(pairs, ","));
  }
};

/// Reads the value of the key `name`, or throws InputError.
template <typename Written, typename T>
void parse_value(std::string_view name, std::string_view text, T& value) {
  if (!Written::parse(text, value)) {
    throw InputError("{} must be {}, got '{}'", name, Written::kMeaning, text);
  }
}

}  // namespace hindsight
