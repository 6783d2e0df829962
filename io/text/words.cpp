#include <algorithm>

#include <hindsight/io/text/encoding.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/io/text/words.h>

namespace hindsight::text {

bool same_word(std::string_view first, std::string_view second) {
  return std::ranges::equal(first, second, {}, lower, lower);
}

bool is_one_of(std::string_view text, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return same_word(text, word); });
}

bool has_word(std::string_view text, Words words) {
  const auto letter = [](char one) { return lower(one) >= 'a' && lower(one) <= 'z'; };
  for (size_t length = 0; !text.empty(); text.remove_prefix(std::max<size_t>(length, 1))) {
    length = std::ranges::find_if_not(text, letter) - text.begin();
    if (is_one_of(text.substr(0, length), words)) return true;
  }
  return false;
}

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    if (std::string_view(" _-.:").find(letter) == std::string_view::npos) plain += lower(letter);
  }
  return plain;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    if (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
    if (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
    if (text.starts_with(kNoBreakSpace)) text.remove_prefix(kNoBreakSpace.size());
    if (text.ends_with(kNoBreakSpace)) text.remove_suffix(kNoBreakSpace.size());
  }
  return text;
}

std::string loose_spelling(std::string_view name) {
  std::string loose = is_ascii(name) ? std::string(name) : normalized(name, Form::kFolded);
  std::ranges::transform(loose, loose.begin(), lower);
  if (loose.ends_with('.')) loose.pop_back();
  if (groups_thousands(loose) && loose.find('.') == std::string::npos)
    std::erase_if(loose, [](char letter) { return !is_digit(letter) && letter != '-'; });
  if (loose.starts_with('0') && std::ranges::all_of(loose, is_digit))
    loose.erase(0, std::min(loose.find_first_not_of('0'), loose.size() - 1));
  return loose;
}

bool is_natural(std::string_view text) {
  return !text.empty() && (text.size() == 1 || text.front() != '0') &&
         std::ranges::all_of(text, is_digit);
}

std::optional<float> parse_decimal(std::string_view text) {
  const size_t comma = text.find(',');
  if (comma == std::string_view::npos) return parse_float(text);
  std::string pointed(text);
  pointed[comma] = '.';
  return parse_float(pointed);
}

bool is_number(std::string_view text) {
  return std::ranges::any_of(text, is_digit) && parse_decimal(text).has_value();
}

bool groups_thousands(std::string_view text) {
  const auto take_digits = [&] {
    const size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
    text.remove_prefix(count);
    return count;
  };
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.starts_with('0')) return false;
  if (const size_t first = take_digits(); first == 0 || first > 3) return false;
  const std::string_view mark = text.substr(0, text.find_first_of("0123456789"));
  if (!is_one_of(mark, {",", ".", " ", "'", "\u00a0", "\u202f"})) return false;
  while (text.starts_with(mark)) {
    text.remove_prefix(mark.size());
    if (take_digits() != 3) return false;
  }
  return text.empty() || ((text.front() == '.' || text.front() == ',') && is_number(text));
}

std::optional<bool> parse_truth(std::string_view text) {
  if (is_one_of(text, {"true", "yes"})) return true;
  if (is_one_of(text, {"false", "no"})) return false;
  return std::nullopt;
}

std::optional<size_t> parse_split(std::string_view text) {
  if (is_one_of(text, {"train", "training"})) return 0;
  if (is_one_of(text, {"val", "valid", "validation", "dev"})) return 1;
  if (is_one_of(text, {"test", "testing"})) return 2;
  return std::nullopt;
}

bool is_missing(std::string_view text) {
  return is_one_of(text, {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?"});
}

bool is_word(std::string_view text) {
  return !parse_decimal(text).has_value() && !parse_truth(text).has_value() && !is_missing(text);
}

}  // namespace hindsight::text
