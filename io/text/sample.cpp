#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/text/cells.h>
#include <hindsight/io/text/text_table.h>
#include <hindsight/io/text/words.h>

namespace hindsight::text {
namespace {

char separator_named(const std::string& name) {
  if (name == "comma") return ',';
  if (name == "semicolon") return ';';
  if (name == "tab" || name == "\\t") return '\t';
  if (name == "space") return kBlanks;
  if (name.size() == 1 && name != "\"") return name.front();
  throw InputError("separator must be comma, semicolon, tab, space or one character, got '{}'",
                   printable(name));
}

// A fault after the first rows is left for the real pass to report.
Sample cut_first_rows(const TextFile& file, char separator, bool comments, bool on_trial) {
  constexpr size_t kMostRows = 100;
  constexpr size_t kFewestRows = 4;
  constexpr size_t kEnoughBytes = size_t{4} << 20U;
  Sample sample{.separator = separator};
  try {
    CellReader reader(file.open(), separator, comments);
    size_t bytes = 0;
    while (sample.rows.size() < (bytes < kEnoughBytes ? kMostRows : kFewestRows) && reader.next()) {
      sample.rows.emplace_back(reader.cells().begin(), reader.cells().end());
      sample.lines.push_back(reader.lines().number());
      for (const std::string_view cell : reader.cells()) bytes += sizeof(std::string) + cell.size();
    }
    const std::string comment = reader.leading_comment();
    if (comment.find('"') == std::string::npos && reader.split(comment)) {
      sample.comment.assign(reader.cells().begin(), reader.cells().end());
    }
  } catch (const InputError&) {
    if (!on_trial && sample.rows.empty()) throw;
    sample.broke_off = true;
  }
  std::map<size_t, int> counts;
  int most = 0;
  for (const Row& row : sample.rows) ++counts[row.size()];
  for (const auto& [width, count] : counts) {
    if (width < 2 || count < most) continue;
    sample.width = width;
    most = count;
  }
  return sample;
}

// How many rows have the common width; 0 unless the separator cuts most of them.
int64_t even_rows(const Sample& sample) {
  const auto cut = [](const Row& row) { return row.size() > 1; };
  const auto even = [&](const Row& row) { return row.size() == sample.width; };
  if (sample.width < 2 || 2 * std::ranges::count_if(sample.rows, cut) < std::ssize(sample.rows)) {
    return 0;
  }
  return std::ranges::count_if(sample.rows, even);
}

// Looks only at the later rows, which are neither titles nor a header.
bool all_cells(const Sample& sample, bool (*holds)(std::string_view)) {
  return std::ranges::all_of(std::span(sample.rows).subspan(sample.rows.size() / 2),
                             [&](const Row& row) { return std::ranges::all_of(row, holds); });
}

bool is_inner_number(std::string_view cell) {
  return is_number(cell) && !cell.starts_with(',') && !cell.ends_with(',');
}

// Spaces also occur within cells, so they separate only where they plainly do it better: in
// `1 2 0,5`, where tabs and spaces are mixed, or where only they fit the quotes.
bool blanks_do_better(const TextFile& file, const Sample& blanks, const Sample& other) {
  const int64_t gain = even_rows(blanks) - even_rows(other);
  if (gain < 0 || (gain == 0 && blanks.width <= other.width)) return false;
  if (all_cells(blanks, is_inner_number)) return true;
  if (other.broke_off && !blanks.broke_off && even_rows(blanks) == std::ssize(blanks.rows)) {
    return true;
  }
  const auto only_decimal_commas = [](std::string_view cell) {
    return cell.find(',') == std::string_view::npos || is_inner_number(cell);
  };
  if (other.separator != ',' || !all_cells(blanks, only_decimal_commas)) return false;
  throw InputError(
      "{}: its commas may separate the cells or be decimal commas; pass --separator comma or "
      "--separator space",
      file.name);
}

}  // namespace

Sample take_sample(const TextFile& file, const TableOptions& options) {
  const auto sample_with = [&](char separator, bool on_trial) {
    return cut_first_rows(file, separator, options.comment_lines.value_or(true), on_trial);
  };
  if (!options.separator.empty()) {
    Sample sample = sample_with(separator_named(options.separator), false);
    if (even_rows(sample) == 0) sample.width = 1;
    return sample;
  }
  Sample best;
  for (const char candidate : {'\t', ';', '|', ','}) {
    Sample sample = sample_with(candidate, true);
    if (even_rows(sample) > even_rows(best)) best = std::move(sample);
  }
  Sample blanks = sample_with(kBlanks, true);
  if (even_rows(best) > 0) return blanks_do_better(file, blanks, best) ? blanks : best;
  return even_rows(blanks) > 0 ? blanks : sample_with(kNoSeparator, false);
}

}  // namespace hindsight::text
