#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include <hindsight/io/table/edge_list.h>
#include <hindsight/io/table/row_reader.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::table {
namespace {

struct Ends {
  std::optional<size_t> source;
  std::optional<size_t> target;
};

Ends usual_ends(const Columns& table) {
  // Names that belong together win over a lone one, such as a `source` that says "web".
  for (const auto& [from, to] : {std::pair{"source", "target"},
                                 {"src", "dst"},
                                 {"from", "to"},
                                 {"sourceid", "targetid"},
                                 {"srcid", "dstid"},
                                 {"fromid", "toid"},
                                 {"fromnode", "tonode"},
                                 {"startid", "endid"},
                                 {"node1", "node2"}}) {
    const Ends pair{table.find_usual({from}), table.find_usual({to})};
    if (pair.source && pair.target) return pair;
  }
  const Ends ends{
      table.find_usual({"source", "src", "from", "sourceid", "srcid", "fromid", "sourcenode",
                        "fromnode", "fromnodeid", "startid", "node1", "id1"}),
      table.find_usual({"target", "dst", "to", "dest", "destination", "targetid", "dstid", "toid",
                        "targetnode", "tonode", "tonodeid", "endid", "node2", "id2"})};
  if (ends.source || ends.target) return ends;
  // These are ends only together.
  for (const auto& [from, to] : {std::pair{"u", "v"}, {"i", "j"}, {"head", "tail"}}) {
    const Ends pair{table.find_usual({from}), table.find_usual({to})};
    if (pair.source && pair.target) return pair;
  }
  return {};
}

bool is_linqs_citations(const std::string& file) { return text::extension_of(file) == ".cites"; }

[[noreturn]] void refuse_unknown_ends(const Columns& table, std::string_view reason) {
  throw InputError(
      "{}: cannot tell which columns hold the ends of an edge, {}; pass --source-column and "
      "--target-column, or if this is a node table, give it as --features or --labels",
      table.name, reason);
}

void refuse_adjacency_matrix(const Columns& table) {
  constexpr size_t kLongestSample = 100;
  const size_t rows = table.sample.size();
  // The first column may name the rows.
  const size_t first = table.is_index(0) || (table.width > 3 && table.width == rows + 1) ? 1 : 0;
  const size_t size = table.width - first;
  if (size < 3 || (rows != size && (size < kLongestSample || rows > size))) return;
  for (size_t row = 0; row < rows; ++row) {
    const auto cells = std::span(table.sample[row]).subspan(first);
    // Three weighted edges are square too.
    if (!std::ranges::all_of(cells, text::is_number) ||
        (size == 3 && text::parse_decimal(cells[row]) != 0.0F)) {
      return;
    }
  }
  throw InputError(
      "{} looks like an adjacency matrix, which is not read; save a row for each edge, or if it "
      "has "
      "that, pass --source-column and --target-column",
      table.name);
}

// Without a header the ends come first, unless two other columns have far more ids in common.
void check_unnamed_ends(const Columns& table, ColumnList columns) {
  constexpr int64_t kRowsCompared = 1 << 15;
  constexpr size_t kFewestShared = 4;
  const auto fractional = [&](size_t column) {
    return column > columns[1] && std::ranges::any_of(table.sample, [&](const Row& row) {
             return text::is_number(row[column]) && !text::parse_integer(row[column]);
           });
  };
  columns.resize(std::min<size_t>(columns.size(), 5));
  columns.erase(std::remove_if(columns.begin() + 2, columns.end(), fractional), columns.end());
  if (columns.size() < 3) return;
  std::vector<std::set<size_t>> ids(columns.size());
  RowReader reader(table, columns, Reporter());
  for (int64_t row = 0; row < kRowsCompared && reader.next(); ++row) {
    for (size_t at = 0; at < columns.size(); ++at) {
      ids[at].insert(std::hash<std::string_view>()(reader.text(columns[at])));
    }
  }
  // The share of all their ids that two columns have in common.
  const auto overlap = [&](size_t one, size_t other) {
    std::vector<size_t> shared;
    std::ranges::set_intersection(ids[one], ids[other], std::back_inserter(shared));
    const size_t all = ids[one].size() + ids[other].size() - shared.size();
    return shared.size() < kFewestShared ? 0 : 1000 * shared.size() / all;
  };
  for (size_t other = 2; other < columns.size(); ++other) {
    for (size_t one = 0; one < other; ++one) {
      const auto [fewer, more] = std::minmax({ids[one].size(), ids[other].size()});
      if (2 * fewer < more || overlap(one, other) <= 2 * overlap(0, 1)) continue;
      refuse_unknown_ends(table, fmt::format("since columns {} and {} have most ids in common",
                                             columns[one] + 1, columns[other] + 1));
    }
  }
}

void refuse_lists_of_ends(const Columns& table, const EdgeColumns& chosen) {
  for (const size_t end : {chosen.source, chosen.target}) {
    const auto list = [&](const Row& row) {
      return row[end] == "<list>" || row[end].find(';') != std::string::npos ||
             (row[end].starts_with('[') && row[end].ends_with(']'));
    };
    const int64_t lists = std::ranges::count_if(table.sample, list);
    if (!table.lists[end].sparse && 2 * lists <= std::ssize(table.sample)) continue;
    throw InputError(
        "{}: column {} holds lists, and adjacency lists are not read; save a row for each edge",
        table.name, table.title(end));
  }
}

// Of the columns that have no other role.
Ends unnamed_ends(const Columns& table, const ColumnList& spare, const LoadOptions& options) {
  if (is_linqs_citations(table.name)) return {.source = 1, .target = 0};
  if (options.data_rules == 1) return {spare[0], spare[1]};
  refuse_adjacency_matrix(table);
  if (table.find_usual({"id", "edgeid", "label", "class"}) && table.width == 2) {
    refuse_unknown_ends(table, "of " + table.titles(spare));
  }
  if (table.names.empty()) check_unnamed_ends(table, spare);
  if (table.names.empty() || spare.size() == 2) return {spare[0], spare[1]};
  ColumnList ids = spare;
  std::erase_if(ids, [&](size_t column) {
    const std::string name = role_name(table.names[column]);
    return !name.ends_with("id") || name == "id" || name == "edgeid";
  });
  if (ids.size() == 2 && options.tables.one_node_type) return {ids[0], ids[1]};
  if (ids.size() == 2) require_one_node_type(table, ids[0], ids[1]);
  refuse_unknown_ends(table, "of " + table.titles(spare));
}

void choose_ends(const Columns& table, EdgeColumns& chosen, const LoadOptions& options) {
  const auto given = [&](const std::string& column, const std::string& key) {
    const std::optional<size_t> trained = table.find_trained(key, options.tables);
    if (column.empty() || (trained && text::is_number(column))) return trained;
    return std::optional(table.require(column, "--" + key));
  };
  Ends ends{given(options.tables.source_column, "source-column"),
            given(options.tables.target_column, "target-column")};
  const Ends usual = usual_ends(table);
  if (!ends.source && usual.source != ends.target) ends.source = usual.source;
  if (!ends.target && usual.target != ends.source) ends.target = usual.target;

  ColumnList used = chosen.attributes;
  for (const auto column : {ends.source, ends.target, chosen.weight}) {
    if (column) used.push_back(*column);
  }
  const ColumnList spare = table.spare(used);
  if (!ends.source && !ends.target && spare.size() >= 2) ends = unnamed_ends(table, spare, options);
  if (!ends.source && ends.target && spare.size() == 1) ends.source = spare.front();
  if (!ends.target && ends.source && spare.size() == 1) ends.target = spare.front();
  if (!ends.source || !ends.target)
    refuse_unknown_ends(table, "of " + table.titles(table.spare({})));
  chosen.source = *ends.source;
  chosen.target = *ends.target;
}

std::optional<size_t> named_weight(const Columns& table, const LoadOptions& options) {
  const std::string& given = options.tables.weight_column;
  if (given == "none") return std::nullopt;
  const std::optional<size_t> trained = table.find_trained("weight-column", options.tables);
  if (trained && (given.empty() || text::is_number(given))) return trained;
  if (!given.empty()) return table.require(given, "--weight-column");
  if (table.typed && options.data_rules == 1) return std::nullopt;
  return table.find_usual({"weight", "weights", "edgeweight", "w"});
}

// The third of three columns without a header.
std::optional<size_t> unnamed_weight(const Columns& table, const ColumnList& unused) {
  constexpr int64_t kEarlyTimestamp = 10'000'000;
  if (unused.empty()) return std::nullopt;
  if (table.width > 3) {
    throw InputError(
        "{} has {} columns and no header; if it lists an edge a row, pass --weight-column with a "
        "column's number, or none. Adjacency lists are not read",
        table.name, table.width);
  }
  const size_t column = unused.front();
  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(table.sample, [&](const Row& row) { return holds(row[column]); });
  };
  // NetworkX writes an edge without attributes so.
  if (all([](const std::string& cell) { return cell == "{}"; })) return std::nullopt;
  if (all([](const std::string& cell) {
        return text::parse_integer(cell).value_or(0) >= kEarlyTimestamp;
      })) {
    throw InputError("{}: column {} may hold weights or times; pass --weight-column {} or none",
                     table.name, column + 1, column + 1);
  }
  return column;
}

}  // namespace

ColumnList EdgeColumns::all() const {
  ColumnList used = attributes;
  used.insert(used.end(), {source, target});
  if (weight) used.push_back(*weight);
  return used;
}

text::HeaderRule edge_header_rule(const text::TextFile& file, const TableOptions& options) {
  std::vector<std::string> given = options.attribute_columns;
  given.insert(given.end(), {options.source_column, options.target_column, options.weight_column});
  const auto names_ends = [name = file.name, given](const Row& row) {
    const Columns named{{.name = name, .names = row}};
    if (std::ranges::any_of(row, text::is_number)) return false;
    // Single letters may well be ids.
    const Ends ends = usual_ends(named);
    return (ends.source && ends.target && row[*ends.source].size() > 1) ||
           names_any(named, given) || std::ranges::count_if(row, names_an_end) > 1;
  };
  const bool bare = is_linqs_citations(file.name) && !options.edge_header.has_value();
  return {true, bare ? false : options.edge_header, names_ends};
}

EdgeColumns choose_edge_columns(const Columns& table, const LoadOptions& options) {
  const TableOptions& given = options.tables;
  if (table.width < 2) {
    throw InputError(
        "{} is no edge list, since its rows have one cell; give each a source and a target, or "
        "pass --separator",
        table.name);
  }
  EdgeColumns chosen{
      .weight = named_weight(table, options),
      .attributes = table.choose_inputs("attribute-columns", given.attribute_columns, given)};
  choose_ends(table, chosen, options);
  const ColumnList used = chosen.all();
  if (std::ranges::count(used, chosen.source) > 1 || std::ranges::count(used, chosen.target) > 1) {
    throw InputError("{}: the source and the target each need a column of their own", table.name);
  }
  refuse_lists_of_ends(table, chosen);
  if (!given.one_node_type) require_one_node_type(table, chosen.source, chosen.target);
  if (table.names.empty() && !chosen.weight && given.weight_column.empty()) {
    chosen.weight = unnamed_weight(table, table.except(used));
  }
  if (table.width == 2) return chosen;
  options.reporter.notice(fmt::format(
      "{}: edges run from column {} to column {}, with {}{}{}", table.name,
      table.title(chosen.source), table.title(chosen.target),
      chosen.weight ? "weights in column " + table.title(*chosen.weight) : "no --weight-column",
      table.listing("attributes", chosen.attributes),
      table.listing("not used", table.except(chosen.all()))));
  return chosen;
}

}  // namespace hindsight::table
