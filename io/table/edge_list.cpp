#include <algorithm>
#include <vector>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/edge_list.h>
#include <hindsight/io/table/row_reader.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::table {
namespace {

float read_edge_weight(RowReader& reader, const Columns& table, size_t column) {
  if (const std::optional<float> weight = reader.number(column)) return *weight;
  reader.refuse(
      "the weight '{}' is not a finite number; mend it, or pass --weight-column none{}",
      printable(reader.text(column)),
      table.text.split_at_spaces
          ? ". If it is a piece of an id that has spaces, save the file with commas or tabs"
          : "");
}

// Names are not numbered here: another graph would lack some, and so number the rest differently.
void read_edge_attributes(RowReader& reader, const Columns& table, const ColumnList& columns,
                          std::vector<float>& attributes) {
  attributes.clear();
  for (const size_t column : columns) {
    if (reader.append_numbers(column, attributes)) continue;
    reader.refuse(
        "column {} has '{}', but attributes must be finite numbers; give each kind of edge a "
        "number, the same in every graph, or leave the column out of --attribute-columns",
        table.title(column), printable(reader.text(column)));
  }
}

// A first row that may be a header is an edge only if the other rows and files bear that out.
void check_first_edge(const Columns& table, const IdSet& in_first, const IdSet& known,
                      const IdSet& in_later) {
  const int64_t strangers = in_first.without(known).without(in_later).size();
  if (table.text.first_row_in_doubt && strangers == in_first.size()) {
    table.refuse_doubtful_header("--edge-header");
  }
  const bool all_known = known.size() > 0 && in_later.without(known).size() == 0;
  if (table.text.first_row_counts && all_known && strangers > 0) {
    table.refuse_doubtful_header("--edge-header", "only it has an id that the node tables lack");
  }
}

// One of its numbers counts the rows below, which may list each edge both ways, and another is
// enough for their nodes.
void refuse_count_line(const Columns& table, const IdSet& in_later, int64_t later_rows) {
  constexpr int64_t kFewestRows = 3;
  const Row& first = table.sample.front();
  if (later_rows < kFewestRows || !std::ranges::all_of(first, text::is_natural)) return;
  std::vector<int64_t> counts;
  for (const std::string& cell : first) counts.push_back(text::parse_integer(cell).value_or(0));
  auto edges = std::ranges::find(counts, later_rows);
  if (edges == counts.end() && later_rows % 2 == 0)
    edges = std::ranges::find(counts, later_rows / 2);
  if (edges == counts.end()) return;
  counts.erase(edges);
  if (std::ranges::max(counts) < in_later.size()) return;
  throw InputError(
      "{}: the first row, '{}', may be an edge, or count the nodes and the edges below it; pass "
      "--count-line yes or no",
      table.name, text::shown_row(first));
}

}  // namespace

ListedEdges read_edge_list(const Columns& table, const EdgeColumns& columns, const IdSet& known,
                           IdDictionary& ids, const LoadOptions& options) {
  const TableOptions& given = options.tables;
  ListedEdges listed{.edges = EdgeSpool(columns.weight.has_value(), options.disk,
                                        table.count_values(columns.attributes))};
  table.add_names(listed.names, "source-column", {columns.source});
  table.add_names(listed.names, "target-column", {columns.target});
  table.add_names(listed.names, "attribute-columns", columns.attributes, given.attribute_columns,
                  given);
  if (columns.weight) {
    table.add_names(listed.names, "weight-column", {*columns.weight}, {given.weight_column}, given);
  }

  RowReader reader(table, columns.all(), options.reporter);
  std::vector<float> attributes;
  IdSet in_first;
  std::pair<IdCode, IdCode> first_edge;
  EndIds& ends = listed.ends;
  for (bool first = true; reader.next(); first = false) {
    const IdCode source = reader.id(columns.source, ids);
    const IdCode target = reader.id(columns.target, ids);
    const float weight = columns.weight ? read_edge_weight(reader, table, *columns.weight) : 1;
    if (!columns.attributes.empty()) {
      read_edge_attributes(reader, table, columns.attributes, attributes);
    }
    (first ? in_first : ends.sources).insert(source);
    (first ? in_first : ends.targets).insert(target);
    if (first) first_edge = {source, target};
    listed.last_source = source;
    ends.loops = ends.loops || source == target;
    listed.edges.add(source, target, weight, attributes);
  }
  listed.nodes = ends.sources;
  listed.nodes.insert(ends.targets);
  if (table.names.empty() && !table.sample.empty()) {
    check_first_edge(table, in_first, known, listed.nodes);
    if (!given.count_line.has_value()) {
      refuse_count_line(table, listed.nodes, listed.edges.size() - 1);
    }
  }
  listed.nodes.insert(in_first);
  if (listed.edges.size() == 0) return listed;
  ends.sources.insert(first_edge.first);
  ends.targets.insert(first_edge.second);
  return listed;
}

}  // namespace hindsight::table
