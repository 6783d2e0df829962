#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

// What a cell of a table may mean. Letter case never matters.

namespace hindsight::text {

using Words = std::initializer_list<std::string_view>;

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

bool same_word(std::string_view first, std::string_view second);
bool is_one_of(std::string_view text, Words words);
/// Whether one of the runs of letters in `text` is one of `words`.
bool has_word(std::string_view text, Words words);
/// A column's name in lower case, without spaces, `_`, `-`, `.` or `:`.
std::string plain_name(std::string_view name);
std::string_view trimmed(std::string_view text);
/// A name without what typists and spreadsheets change: letter case and width, the form of accents,
/// a last period, and a number's leading zeros and thousands separators.
std::string loose_spelling(std::string_view name);

/// Digits without a leading zero.
bool is_natural(std::string_view text);
/// With a decimal point or comma.
std::optional<float> parse_decimal(std::string_view text);
/// The same, but not `nan` or `inf`, which may be names.
bool is_number(std::string_view text);
/// Whether it begins with digits in groups of three, as `12,500.5` and `1 200` do, and is a number.
bool groups_thousands(std::string_view text);
std::optional<bool> parse_truth(std::string_view text);
/// 0 for training, 1 for validation and 2 for test.
std::optional<size_t> parse_split(std::string_view text);
/// Empty, or as pandas, R, SQL or a spreadsheet writes a missing value.
bool is_missing(std::string_view text);
/// Neither a number, a truth value nor missing.
bool is_word(std::string_view text);

}  // namespace hindsight::text
