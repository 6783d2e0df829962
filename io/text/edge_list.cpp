#include <optional>
#include <vector>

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
  std::vector<float> attributes;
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

float read_edge_weight(Table& table, size_t column) {
  if (const std::optional<float> weight = table.number(column)) return *weight;
  table.refuse("the weight '{}' is not a finite number; mend it, or pass --weight-column none",
               printable(table.cell(column)));
}

// Names are not numbered here: another graph would lack some, and so number the rest differently.
float read_edge_attribute(Table& table, const Layout& layout, size_t column) {
  if (const std::optional<float> value = table.number(column)) return *value;
  table.refuse(
      "column {} has '{}', but attributes must be finite numbers; give each kind of edge a number, "
      "the same in every graph, or leave the column out of --attribute-columns",
      layout.title(column), printable(table.cell(column)));
}

void read_edge(Table& table, const Layout& layout, const EdgeColumns& columns, IdDictionary& ids,
               CodedEdge& edge) {
  edge.source = table.id(columns.source, ids);
  edge.target = table.id(columns.target, ids);
  if (columns.weight) edge.weight = read_edge_weight(table, *columns.weight);
  edge.attributes.clear();
  for (const size_t column : columns.attributes) {
    edge.attributes.push_back(read_edge_attribute(table, layout, column));
  }
}

// A first row that may be a header is an edge only if the other rows and files bear that out.
void check_first_edge(const Layout& layout, const CodedEdge& edge, const IdSet& known,
                      const IdSet& in_later_edges) {
  const auto met = [&](IdCode id) { return known.contains(id) || in_later_edges.contains(id); };
  if (layout.first_row_in_doubt && !met(edge.source) && !met(edge.target)) {
    refuse_doubtful_header(layout, kEdgeHeaderFlag);
  }
  const bool all_known = known.size() > 0 && in_later_edges.count_outside(known) == 0;
  if (layout.first_row_counts && all_known && !(met(edge.source) && met(edge.target))) {
    refuse_doubtful_header(layout, kEdgeHeaderFlag, "only it has an id that the node tables lack");
  }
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
  ListedEdges listed{
      .edges = EdgeSpool(columns.weight.has_value(), options.disk, std::ssize(columns.attributes))};
  layout.add_names(listed.names, "attribute-columns", columns.attributes);
  if (columns.weight) layout.add_names(listed.names, "weight-column", {*columns.weight});
  const auto add = [&](const CodedEdge& edge) {
    listed.nodes.insert(edge.source);
    listed.nodes.insert(edge.target);
    listed.edges.add(edge.source, edge.target, edge.weight, edge.attributes);
  };

  Table table(layout, options.reporter);
  std::optional<CodedEdge> doubtful;
  if ((layout.first_row_in_doubt || layout.first_row_counts) && table.next()) {
    read_edge(table, layout, columns, ids, doubtful.emplace());
  }
  const bool pairs = layout.cells.back() == 1 && columns.source == 0;
  CodedEdge edge;
  for (std::string_view line; table.lines().next(line);) {
    if (pairs && read_plain_pair(line, layout.separator, edge)) {
      add(edge);
    } else if (table.accept(line)) {
      read_edge(table, layout, columns, ids, edge);
      add(edge);
    }
  }
  table.warn_of_doubtful_comments(options.reporter);

  if (doubtful) {
    check_first_edge(layout, *doubtful, known, listed.nodes);
    add(*doubtful);
  }
  return listed;
}

}  // namespace hindsight::text
