#include <algorithm>
#include <span>

#include <fmt/ranges.h>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/text/cells.h>
#include <hindsight/io/text/text_table.h>
#include <hindsight/io/text/words.h>

namespace hindsight::text {
namespace {

constexpr size_t kMostTitleRows = 10;

bool is_filled(const std::string& cell) { return !cell.empty(); }

bool begins_with_number(const Row& row) { return is_number(*std::ranges::find_if(row, is_filled)); }

// A title can look like a header, so of several in a row the last one counts.
std::optional<size_t> find_named_header(const Sample& sample, const HeaderRule& rule) {
  std::optional<size_t> found;
  for (size_t at = 0; at < std::min(sample.rows.size(), kMostTitleRows + 1); ++at) {
    const Row& row = sample.rows[at];
    const bool fits = sample.separator == kBlanks ? row.size() == sample.width
                                                  : row.size() > 1 || sample.width == 1;
    if (fits && !is_number(row.front()) && rule.names_columns(row)) {
      found = at;
    } else if (found || (row.size() == sample.width && begins_with_number(row))) {
      break;
    }
  }
  return found;
}

size_t count_possible_titles(const Sample& sample) {
  size_t titles = 0;
  for (; titles < kMostTitleRows && titles + 1 < sample.rows.size(); ++titles) {
    const Row& row = sample.rows[titles];
    const bool lone =
        sample.width > 1 && !row.front().empty() && std::ranges::count_if(row, is_filled) == 1;
    if (begins_with_number(row) || (row.size() == sample.width && !lone)) break;
  }
  return titles;
}

int64_t count_below(std::span<const Row> rows, size_t cell, bool (*holds)(std::string_view)) {
  return std::ranges::count_if(rows.subspan(1), [&](const Row& row) {
    return holds(cell < row.size() ? std::string_view(row[cell]) : "");
  });
}

bool is_word_above_numbers(std::span<const Row> rows, size_t cell) {
  return is_word(rows.front()[cell]) && count_below(rows, cell, is_word) == 0 &&
         count_below(rows, cell, is_missing) + 1 < std::ssize(rows);
}

bool is_number_above_words(std::span<const Row> rows, size_t cell) {
  return count_below(rows, cell, is_word) > 1 && count_below(rows, cell, is_number) == 0;
}

// pandas and R give no name to the column of row labels, and pandas numbers the others from 0.
bool leaves_index_unnamed(std::span<const Row> rows) {
  const Row& first = rows.front();
  for (size_t cell = 1; cell < first.size(); ++cell) {
    if (is_number(first[cell]) && first[cell] != std::to_string(cell - 1)) return false;
  }
  const auto begins_empty = [](const Row& row) { return row.front().empty(); };
  return rows.size() > 1 && begins_empty(first) &&
         std::ranges::none_of(rows.subspan(1), begins_empty);
}

// Whether the first of `rows` is a header, if its content tells.
std::optional<bool> looks_like_header(std::span<const Row> rows, const std::string& file,
                                      const HeaderRule& rule) {
  const Row& first = rows.front();
  if (leaves_index_unnamed(rows)) return true;
  const size_t numbers = std::ranges::count_if(first, is_number);
  const bool all_numbers = numbers == first.size();
  for (size_t cell = 0; cell < first.size(); ++cell) {
    if (!(all_numbers ? is_number_above_words : is_word_above_numbers)(rows, cell)) continue;
    if (numbers == 0 || counts_from_zero(first)) return true;
    throw InputError(
        "{}: the first row may be a header or data, since it has numbers, but '{}' is above {}; "
        "pass {} yes or no",
        file, printable(first[cell]), all_numbers ? "words" : "numbers", rule.flag());
  }
  return numbers > 0 ? std::optional(false) : std::nullopt;
}

// R's write.table numbers the rows from 1, and gives that column no cell in the header.
void complete_header_of_r(Sample& sample, const std::string& file, const HeaderRule& rule) {
  Row& first = sample.rows.front();
  if (sample.rows.size() < 2 || first.size() + 1 != sample.width ||
      std::ranges::any_of(first, is_number) || !rule.present.value_or(true)) {
    return;
  }
  bool numbered = true;
  for (size_t at = 1; at < sample.rows.size(); ++at) {
    numbered = numbered && sample.rows[at].front() == std::to_string(at);
  }
  const bool named = first.size() > 1 && rule.names_columns(first);
  if (numbered && (named || rule.present.has_value())) {
    first.insert(first.begin(), "");
  } else if (numbered && first.size() > 1 && sample.separator == kBlanks) {
    throw InputError(
        "{}: '{}' may be a title, or a header above numbered rows, as R writes it; pass {} no or "
        "yes",
        file, shown_row(first), rule.flag());
  } else if (named && sample.separator == kBlanks) {
    throw InputError("{}: the header, '{}', names {} of {} columns; name them all", file,
                     shown_row(first), first.size(), sample.width);
  }
}

// As np.savetxt and SNAP write it.
bool comment_is_header(const Sample& sample, const HeaderRule& rule) {
  return !rule.present.has_value() && sample.comment.size() == sample.width &&
         std::ranges::none_of(sample.comment, is_number) && rule.names_columns(sample.comment);
}

Top find_top_of_rows(const Sample& sample, const std::string& file, const HeaderRule& rule) {
  if (rule.present.value_or(true)) {
    if (const auto named = find_named_header(sample, rule)) return {*named, true};
  }
  const size_t titles = count_possible_titles(sample);
  const auto rows = std::span(sample.rows).subspan(titles);
  const std::optional<bool> header =
      rule.present.has_value() ? rule.present : looks_like_header(rows, file, rule);
  // Above rows that begin with words, a short row may as well be a damaged one.
  const bool sure = header.value_or(false) || begins_with_number(rows.front());
  return {sure ? titles : 0, header.value_or(false), !header.has_value()};
}

}  // namespace

Top find_top(Sample& sample, const std::string& file, const HeaderRule& rule) {
  complete_header_of_r(sample, file, rule);
  const Top top = find_top_of_rows(sample, file, rule);
  if (top.titles > 0 || top.header || !comment_is_header(sample, rule)) return top;
  sample.rows.insert(sample.rows.begin(), sample.comment);
  sample.lines.insert(sample.lines.begin(), 0);  // It is skipped like any comment.
  return {.header = true};
}

bool counts_from_zero(const Row& row) {
  for (size_t cell = 0; cell < row.size(); ++cell) {
    if (row[cell] != std::to_string(cell)) return false;
  }
  return true;
}

std::string shown_row(const Row& row) {
  Row filled = row;
  std::erase(filled, "");
  return printable(fmt::to_string(fmt::join(filled, " ")));
}

}  // namespace hindsight::text
