#include <algorithm>
#include <span>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/text/cells.h>
#include <hindsight/io/text/text_table.h>
#include <hindsight/io/text/words.h>

namespace hindsight::text {
namespace {

constexpr std::string_view kSaveEdges = "save the edges as a table, with a row for each";

// Where a file's rows and columns are.
struct Layout {
  TextFile file;
  char separator = 0;
  std::optional<bool> comments;
  int64_t skipped_lines = 0;  ///< Up to the last title or the header.
  std::vector<size_t> cells;  ///< Each column's place in a row.
  Row names;
  bool of_edges = false;
  bool all_words = false;
};

// Takes a natural number of up to nine digits off the front of `rest`.
bool take_natural(std::string_view& rest, table::Cell& cell) {
  constexpr size_t kMostDigits = 9;
  int64_t number = 0;
  size_t digits = 0;
  for (; digits < rest.size() && digits < kMostDigits && is_digit(rest[digits]); ++digits) {
    number = (10 * number) + (rest[digits] - '0');
  }
  if (digits == 0 || (digits > 1 && rest.front() == '0')) return false;
  cell = number;
  rest.remove_prefix(digits);
  return true;
}

class TextRows final : public table::Rows {
 public:
  TextRows(Layout layout, const Reporter& reporter)
      : Rows(layout.cells.size()),
        layout_(std::move(layout)),
        reader_(layout_.file.read(reporter), layout_.separator, layout_.comments.value_or(true)),
        pairs_(layout_.cells == std::vector<size_t>{0, 1}),
        among_rows_(layout_.skipped_lines > 0 || layout_.all_words) {
    while (reader_.lines().number() < layout_.skipped_lines && reader_.next()) {
    }
  }

  bool next() override { return (pairs_ && take_pair()) || take_any_row(); }
  std::string place() const override { return place_of(reader_.lines().number()); }
  std::string skipped_place() const override { return empty_row_ > 0 ? place_of(empty_row_) : ""; }

 private:
  std::string place_of(int64_t line) const {
    return fmt::format("{}, line {}", layout_.file.name, line);
  }

  // The fast path, for a line that is two numbers and a separator.
  bool take_pair() {
    const std::string_view ahead = reader_.lines().ahead();
    std::string_view rest = ahead;
    if (!take_natural(rest, cells_[0]) || !rest.starts_with(layout_.separator)) return false;
    rest.remove_prefix(1);
    if (!take_natural(rest, cells_[1]) || !rest.starts_with('\n')) return false;
    reader_.lines().pass_line(ahead.size() - rest.size() + 1);
    return true;
  }

  // Out of line, so that the fast path need not make room for it.
  [[gnu::noinline]] bool take_any_row() {
    for (std::string_view line; reader_.lines().next(line);) {
      if (!take_row(line)) continue;
      among_rows_ = true;
      return true;
    }
    return false;
  }

  bool take_row(std::string_view line) {
    const std::vector<std::string_view>& found = reader_.cells();
    if (!reader_.split(line)) {
      if (found.size() >= cells_.size()) empty_row_ = reader_.lines().number();
      if (found.empty() && among_rows_ && !layout_.comments.has_value()) check_comment(line);
      return false;
    }
    if (found.size() != cells_.size() || layout_.cells.back() + 1 != found.size()) check_width();
    for (size_t column = 0; column < cells_.size(); ++column) {
      cells_[column] = found[layout_.cells[column]];
    }
    // The header comes again where files were joined end to end.
    const auto found_at = [&](size_t cell) { return found[cell]; };
    return !std::ranges::equal(layout_.cells, layout_.names, {}, found_at) ||
           is_number(layout_.names.front());
  }

  // An id may begin like a comment, as a hashtag does.
  void check_comment(std::string_view line) {
    const std::string_view rest = trimmed(line).substr(1);
    if (rest != trimmed(rest) || rest.find('"') != std::string_view::npos || !reader_.split(rest))
      return;
    const std::vector<std::string_view>& found = reader_.cells();
    if (found.size() < 2 || found.size() != layout_.cells.back() + 1 || !is_word(found.front()) ||
        std::ranges::equal(found, layout_.names)) {
      return;
    }
    reader_.lines().refuse("'{}' may be a comment or a row; pass --comment-lines yes or no",
                           printable(line));
  }

  void check_width() const {
    const std::vector<std::string_view>& found = reader_.cells();
    const std::vector<size_t>& columns = layout_.cells;
    const std::string hint = layout_.of_edges && layout_.names.empty()
                                 ? fmt::format(". Adjacency lists are not read; {}", kSaveEdges)
                                 : "";
    if (found.size() <= columns.back()) {
      reader_.lines().refuse("it ends after {} of the table's {} cells; complete or remove it{}",
                             found.size(), columns.back() + 1, hint);
    }
    for (size_t at = 0; at < found.size(); ++at) {
      if (found[at].empty() || std::ranges::binary_search(columns, at)) continue;
      reader_.lines().refuse(
          "cell {}, '{}', is outside the table's {} columns; quote cells that hold the separator, "
          "and name every column in a header{}",
          at + 1, printable(found[at]), columns.size(), hint);
    }
  }

  Layout layout_;
  CellReader reader_;
  bool pairs_;
  bool among_rows_;
  int64_t empty_row_ = 0;
};

// What an edge list plainly is, if it is no table.
std::string_view unread_format(const TextFile& file) {
  const std::string beginning = file.beginning();
  const std::string extension = extension_of(file.name);
  const auto has = [&](std::string_view part) { return beginning.find(part) != std::string::npos; };
  if (extension == ".gml" || ((has("graph [") || has("graph\n[")) && has(" id "))) return "GML";
  if (is_one_of(extension, {".adjlist", ".adj"})) return "an adjacency list";
  if (has(" {'")) return "a NetworkX edge list with dicts";
  if (has("*Vertices ") || has("*vertices ")) return "a Pajek network";
  if (has("graph ") && has("{") && (has(" -- ") || has(" -> "))) return "Graphviz's DOT";
  const bool markup = trimmed(beginning).find_first_of("{[") == 0 || has("<?xml");
  return markup && !is_one_of(extension, {".csv", ".tsv"}) ? "JSON or XML" : "";
}

// word2vec's files begin with the numbers of rows and of features, and many edge lists with those
// of nodes and edges. One that is as wide as an edge is found only once the edges are counted.
bool begins_with_counts(const Sample& sample, const std::string& file, const HeaderRule& rule,
                        const TableOptions& options) {
  const Row& first = sample.rows.front();
  if (first.size() > 3 || !std::ranges::all_of(first, is_natural)) return false;
  const bool misfit = first.size() != sample.width;
  if (!rule.of_edges) {
    return misfit && first.size() == 2 && first[1] == std::to_string(sample.width - 1);
  }
  if (options.count_line.has_value() || !misfit) return options.count_line.value_or(false);
  throw InputError(
      "{}, line {}: '{}' does not fit the rows below it; if it counts the nodes and edges, pass "
      "--count-line yes. Adjacency lists are not read; {}",
      file, sample.lines.front(), shown_row(first), kSaveEdges);
}

std::vector<size_t> find_filled_cells(std::span<const Row> rows, size_t width) {
  std::vector<size_t> cells;
  for (size_t cell = 0; cell < width; ++cell) {
    const auto filled = [&](const Row& row) { return cell < row.size() && !row[cell].empty(); };
    if (std::ranges::any_of(rows, filled)) cells.push_back(cell);
  }
  // A labels file may begin with many unlabelled nodes.
  if (cells.size() == 1 && cells.front() + 1 < width) cells.push_back(cells.front() + 1);
  return cells;
}

char decimal_mark_named(const std::string& name) {
  if (name.empty()) return 0;
  if (name == "point" || name == ".") return '.';
  if (name == "comma" || name == ",") return ',';
  throw InputError("decimal must be point or comma, got '{}'", printable(name));
}

// Takes the count line and the titles out of `sample`, and returns the last of their lines.
int64_t skip_rows(Sample& sample, size_t count, std::string_view what, const std::string& file,
                  const Reporter& reporter) {
  int64_t line = 0;
  for (; count > 0; --count) {
    line = sample.lines.front();
    reporter.notice(fmt::format("{}, line {}: skipped as {}: {}", file, line, what,
                                shown_row(sample.rows.front())));
    sample.rows.erase(sample.rows.begin());
    sample.lines.erase(sample.lines.begin());
  }
  return line;
}

}  // namespace

table::Table open_text_table(const TextFile& file, const HeaderRule& rule,
                             const LoadOptions& options) {
  if (const std::string_view format = rule.of_edges ? unread_format(file) : ""; !format.empty()) {
    throw InputError("{} looks like {}, which is not read; {}", file.name, format, kSaveEdges);
  }
  const Reporter& reporter = options.reporter;
  Sample sample = take_sample(file, options.tables);
  Layout layout{.file = file,
                .separator = sample.separator,
                .comments = options.tables.comment_lines,
                .of_edges = rule.of_edges};
  if (sample.rows.size() > 1 && begins_with_counts(sample, file.name, rule, options.tables)) {
    layout.skipped_lines = skip_rows(sample, 1, "counts", file.name, reporter);
  }
  table::Table table{.name = file.name, .files = {file.name}};
  if (sample.rows.empty()) return table;

  const Top top = find_top(sample, file.name, rule);
  layout.skipped_lines =
      std::max(layout.skipped_lines, skip_rows(sample, top.titles, "a title", file.name, reporter));
  const Row& first = sample.rows.front();
  const size_t width = top.header ? first.size() : sample.width;
  layout.cells = find_filled_cells(sample.rows, width);
  layout.all_words = top.in_doubt;
  if (top.header) {
    layout.skipped_lines = std::max(layout.skipped_lines, sample.lines.front());
    for (const size_t cell : layout.cells) layout.names.push_back(first[cell]);
  }
  const bool counts = !rule.present.has_value() && counts_from_zero(first);
  if (counts) {
    const std::string_view header = "pandas' default header";
    reporter.notice(fmt::format("{}: the first row, '{}', is read as {}; if it is {}, pass {} {}",
                                file.name, shown_row(first), top.header ? header : "data",
                                top.header ? "data" : header, rule.flag(),
                                top.header ? "no" : "yes"));
  }
  table.width = layout.cells.size();
  table.names = layout.names;
  table.text = {.first_row_in_doubt = top.in_doubt,
                .first_row_counts = counts && !top.header,
                .ends_in_empty_column = table.width > 0 && layout.cells.back() + 1 < width,
                .decimal_mark = decimal_mark_named(options.tables.decimal),
                .points_may_group = sample.separator == ';',
                .split_at_spaces = sample.separator == ' '};
  table.open = [layout](std::span<const size_t>, const Reporter& progress) {
    return std::make_unique<TextRows>(layout, progress);
  };
  return table;
}

}  // namespace hindsight::text
