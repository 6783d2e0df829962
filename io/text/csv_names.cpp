#include <algorithm>

#include <fmt/format.h>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/text/csv_names.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/io/text/words.h>

namespace hindsight {
namespace {

std::string in_double_quotes(std::string_view name) {
  std::string quoted = "\"";
  for (const char letter : name) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

bool runs_as_formula(std::string_view name) {
  const bool number = text::is_number(name) && text::parse_float(name).has_value();
  return name.find_first_of("=+-@\t\r") == 0 && !number;
}

// Whether it looks like a number, date or time that would be shown and saved in another form.
bool may_be_converted(std::string_view name) {
  constexpr size_t kMostDigitsShown = 11;
  const std::string_view digits = name.substr(name.starts_with('-') ? 1 : 0);
  if (text::is_natural(digits)) return digits.size() > kMostDigitsShown;
  return std::ranges::any_of(name, text::is_digit) && text::lower(name.front()) != 'e' &&
         name.find_first_not_of("0123456789eE+-.,/:%$ ") == std::string_view::npos;
}

// Excel allows 255 characters between two quotes.
std::string formula_for_text(std::string_view name) {
  constexpr size_t kMostBytes = 120;
  const auto continues = [](char byte) { return (static_cast<unsigned char>(byte) >> 6U) == 2; };
  std::string formula;
  while (!name.empty()) {
    size_t length = std::min(name.size(), kMostBytes);
    while (length < name.size() && continues(name[length])) ++length;
    formula += (formula.empty() ? '=' : '&') + in_double_quotes(name.substr(0, length));
    name.remove_prefix(length);
  }
  return formula;
}

}  // namespace

std::string_view CsvNames::opening() const {
  return style_ == CsvStyle::kSpreadsheet ? "\xef\xbb\xbf" : "";
}

std::string CsvNames::cell(std::string_view name) {
  std::string written =
      style_ == CsvStyle::kSpreadsheet ? formula_for_text(name) : std::string(name);
  if (style_ == CsvStyle::kGuarded && runs_as_formula(name)) {
    if (first_guarded_.empty()) first_guarded_ = name;
    written.insert(0, "'");
  } else if (style_ == CsvStyle::kGuarded && first_at_risk_.empty() && may_be_converted(name)) {
    first_at_risk_ = name;
  }
  // Spreadsheets may also cut at semicolons and tabs, and run what follows them.
  const bool plain = written.find_first_of(",;\t\"\r\n") == std::string::npos;
  return plain ? written : in_double_quotes(written);
}

void CsvNames::report(const Reporter& reporter) const {
  if (!first_guarded_.empty()) {
    reporter.notice(fmt::format(
        "names such as '{}' got a leading apostrophe, lest a spreadsheet run them; to keep them, "
        "pass --csv exact or --csv spreadsheet",
        printable(first_guarded_)));
  }
  if (!first_at_risk_.empty()) {
    reporter.notice(fmt::format(
        "a spreadsheet may turn names such as '{}' into numbers or dates; for one, pass --csv "
        "spreadsheet",
        printable(first_at_risk_)));
  }
}

}  // namespace hindsight
