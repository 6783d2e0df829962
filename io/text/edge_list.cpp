#include <optional>

#include <hindsight/io/input_file.h>
#include <hindsight/io/text/edge_columns.h>
#include <hindsight/io/text/edge_files.h>
#include <hindsight/io/text/table.h>

namespace hindsight::text {
namespace {

struct CodedEdge {
  IdCode source = 0;
  IdCode target = 0;
  float weight = 1;
};

// Takes a small natural number off the front of `rest`.
bool take_small_id(std::string_view& rest, IdCode& code) {
  constexpr size_t kMostDigits = 9;
  int64_t number = 0;
  size_t digits = 0;
  for (; digits < rest.size() && digits < kMostDigits && is_digit(rest[digits]); ++digits) {
    number = (10 * number) + (rest[digits] - '0');
  }
  if (digits == 0 || (digits > 1 && rest.front() == '0') || number >= kSmallIds) return false;
  code = code_of_small(number);
  rest.remove_prefix(digits);
  return true;
}

// The fast path, for a line that is two such numbers and a separator.
bool read_plain_pair(std::string_view line, char separator, CodedEdge& edge) {
  if (!take_small_id(line, edge.source) || !line.starts_with(separator)) return false;
  line.remove_prefix(1);
  return take_small_id(line, edge.target) && line.empty();
}

CodedEdge read_edge(Table& table, const EdgeColumns& columns, IdDictionary& ids) {
  CodedEdge edge{table.id(columns.source, ids), table.id(columns.target, ids)};
  if (!columns.weight) return edge;
  const std::optional<float> weight = table.number(*columns.weight);
  if (!weight) {
    table.refuse("the weight '{}' is not a finite number; mend it, or pass --weight-column none",
                 printable(table.cell(*columns.weight)));
  }
  edge.weight = *weight;
  return edge;
}

void refuse_markup(const TextFile& file) {
  const std::string beginning = file.beginning();
  const std::string_view start = trimmed(beginning);
  if (!start.starts_with('{') && !start.starts_with('[') && !start.starts_with("<?xml")) return;
  if (file.extension() == ".csv" || file.extension() == ".tsv") return;
  throw InputError("{} looks like JSON or XML; save the edges as a table, with a row for each",
                   file.name);
}

}  // namespace

ListedEdges read_edge_list(const TextFile& file, const IdSet& known, IdDictionary& ids,
                           const LoadOptions& options) {
  refuse_markup(file);
  const Layout layout = find_edge_layout(file, options.tables, options.reporter);
  if (layout.width() == 0) return {.edges = EdgeSpool(false, options.disk)};
  const EdgeColumns columns = choose_edge_columns(layout, options.tables, options.reporter);
  ListedEdges listed{.edges = EdgeSpool(columns.weight.has_value(), options.disk)};
  const auto add = [&](const CodedEdge& edge) {
    listed.nodes.insert(edge.source);
    listed.nodes.insert(edge.target);
    listed.edges.add(edge.source, edge.target, edge.weight);
  };

  Table table(layout, options.reporter);
  std::optional<CodedEdge> doubtful;
  if (layout.first_row_in_doubt && table.next()) doubtful = read_edge(table, columns, ids);
  const bool pairs = layout.cells.back() == 1 && columns.source == 0;
  CodedEdge edge;
  for (std::string_view line; table.lines().next(line);) {
    if (pairs && read_plain_pair(line, layout.separator, edge)) {
      add(edge);
    } else if (table.accept(line)) {
      add(read_edge(table, columns, ids));
    }
  }
  table.warn_of_doubtful_comments(options.reporter);

  if (doubtful) {
    const auto met = [&](IdCode id) { return known.contains(id) || listed.nodes.contains(id); };
    if (!met(doubtful->source) && !met(doubtful->target)) {
      refuse_doubtful_header(layout, kEdgeHeaderFlag);
    }
    add(*doubtful);
  }
  return listed;
}

}  // namespace hindsight::text
