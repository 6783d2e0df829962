#include <algorithm>
#include <iterator>
#include <set>

#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/table/edge_list.h>
#include <hindsight/io/table/row_reader.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::table {
namespace {

struct Ends {
  std::optional<size_t> source;
  std::optional<size_t> target;

  bool both() const { return source && target; }
};

// Names that belong together win over a lone one, such as a `source` that says "web".
Ends usual_ends(const Columns& table) {
  Ends lone;
  for (const auto& [from, to] : {std::pair{"source", "target"}, {"src", "dst"}, {"from", "to"}}) {
    for (const std::string ending : {"", "id", "node", "nodeid"}) {
      const Ends pair{table.find_usual({from + ending}), table.find_usual({to + ending})};
      if (pair.both()) return pair;
      lone = {lone.source ? lone.source : pair.source, lone.target ? lone.target : pair.target};
    }
  }
  if (!lone.target) lone.target = table.find_usual({"dest", "destination"});
  const Ends numbered{table.find_usual({"startid", "node1", "id1"}),
                      table.find_usual({"endid", "node2", "id2"})};
  if (numbered.both() || (!lone.source && !lone.target)) lone = numbered;
  if (lone.source || lone.target) return lone;
  // These are ends only together.
  for (const auto& [from, to] : {std::pair{"u", "v"}, {"i", "j"}, {"head", "tail"}}) {
    const Ends pair{table.find_usual({from}), table.find_usual({to})};
    if (pair.both()) return pair;
  }
  return {};
}

// 1 if a name such as `from_address` or `senderId` says that edges begin there, and -1 if they end.
int side_of(const std::string& name) {
  std::string words;
  for (size_t at = 0; at < name.size(); ++at) {
    const auto capital = [&](size_t place) { return name[place] != text::lower(name[place]); };
    if (at > 0 && capital(at) && !capital(at - 1)) words += ' ';
    words += name[at];
  }
  const std::string plain = role_name(name);
  const bool begins =
      text::has_word(words, {"from", "source", "src", "sender", "origin", "start"}) ||
      plain.starts_with("from") || plain.starts_with("src");
  const bool ends = text::has_word(
      words, {"to", "target", "dst", "dest", "destination", "receiver", "recipient", "end"});
  return static_cast<int>(begins) - static_cast<int>(ends);
}

// Whether one does what is done to the other, as payer and payee, or citing and cited.
bool acts_on(const std::string& one, const std::string& other) {
  const std::string first = role_name(one);
  const std::string second = role_name(other);
  for (size_t stem = 3; stem < std::min(first.size(), second.size()); ++stem) {
    if (first.compare(0, stem, second, 0, stem) != 0) return false;
    const std::string_view active = std::string_view(first).substr(stem);
    if ((active.starts_with("er") || active.starts_with("or") || active.starts_with("ing")) &&
        text::is_one_of(second.substr(stem, 2), {"ee", "ed"}))
      return true;
  }
  return false;
}

// Two columns run from the first to the second, unless their names say otherwise.
Ends in_named_direction(const Columns& table, size_t first, size_t second) {
  const bool backwards =
      !table.names.empty() && (side_of(table.names[second]) > side_of(table.names[first]) ||
                               acts_on(table.names[second], table.names[first]));
  return backwards ? Ends{second, first} : Ends{first, second};
}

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
      "has that, pass --source-column and --target-column",
      table.name);
}

// The first two `columns` pass for the ends. Without a header, two others that have far more ids in
// common tell otherwise. With one, it takes two that share ids and have far more of them.
void check_ends_by_ids(const Columns& table, ColumnList columns) {
  constexpr int64_t kRowsCompared = 1 << 15;
  constexpr size_t kFewestShared = 4;
  const auto fractional = [&](size_t column) {
    return table.any(column, [](std::string_view cell) {
      return text::is_number(cell) && !text::parse_integer(cell);
    });
  };
  columns.erase(std::remove_if(columns.begin() + 2, columns.end(), fractional), columns.end());
  columns.resize(std::min<size_t>(columns.size(), table.names.empty() ? 5 : 10));
  if (columns.size() < 3) return;
  std::vector<std::set<size_t>> ids(columns.size());
  RowReader reader(table, columns, Reporter());
  for (int64_t row = 0; row < kRowsCompared && reader.next(); ++row) {
    for (size_t at = 0; at < columns.size(); ++at) {
      ids[at].insert(std::hash<std::string_view>()(reader.text(columns[at])));
    }
  }
  // How many in a thousand of their ids two columns have in common.
  const auto overlap = [&](size_t one, size_t other) {
    std::vector<size_t> shared;
    std::ranges::set_intersection(ids[one], ids[other], std::back_inserter(shared));
    const size_t all = ids[one].size() + ids[other].size() - shared.size();
    return shared.size() < kFewestShared ? 0 : 1000 * shared.size() / all;
  };
  for (size_t other = 2; other < columns.size(); ++other) {
    for (size_t one = 0; one < other; ++one) {
      const auto [fewer, more] = std::minmax({ids[one].size(), ids[other].size()});
      const bool rivals =
          table.names.empty()
              ? 2 * fewer >= more && overlap(one, other) > 2 * overlap(0, 1)
              : fewer > 10 * std::max(ids[0].size(), ids[1].size()) && overlap(one, other) > 250;
      if (!rivals) continue;
      refuse_unknown_ends(table, fmt::format("since columns {} have most ids in common",
                                             table.titles({columns[one], columns[other]})));
    }
  }
}

// Beside another pair of ends, `source` may be a channel and `target` a label.
void refuse_rival_ends(const Columns& table, size_t source, size_t target, ColumnList spare) {
  Columns others{{.name = table.name}};
  for (const size_t column : spare) others.names.push_back(table.names[column]);
  spare.insert(spare.begin(), {source, target});
  if (usual_ends(others).both() || std::ranges::count_if(others.names, names_a_person) > 1)
    refuse_unknown_ends(table, "of " + table.titles(spare));
  if (role_name(table.names[source]) == "source" && spare.size() > 3)
    check_ends_by_ids(table, spare);
}

void refuse_lists_of_ends(const Columns& table, size_t end) {
  const auto list = [](std::string_view cell) {
    return cell == "<list>" || cell.find(';') != std::string_view::npos ||
           (cell.starts_with('[') && cell.ends_with(']'));
  };
  if (!table.lists[end].sparse && 2 * table.count(end, list) <= std::ssize(table.sample)) return;
  throw InputError(
      "{}: column {} holds lists, and adjacency lists are not read; save a row for each edge",
      table.name, table.title(end));
}

// Of the columns that have no other role.
Ends unnamed_ends(const Columns& table, const ColumnList& spare, const LoadOptions& options) {
  if (text::extension_of(table.name) == ".cites") return {.source = 1, .target = 0};
  if (!DataRules(options).refuses_doubtful_data) return {spare[0], spare[1]};
  refuse_adjacency_matrix(table);
  if (table.find_usual({"id", "edgeid", "label", "class"}) && table.width == 2) {
    refuse_unknown_ends(table, "of " + table.titles(spare));
  }
  if (table.names.empty()) check_ends_by_ids(table, spare);
  if (table.names.empty() || spare.size() == 2)
    return in_named_direction(table, spare[0], spare[1]);
  ColumnList ids = spare;
  std::erase_if(ids, [&](size_t column) {
    const std::string name = role_name(table.names[column]);
    return !name.ends_with("id") || name == "id" || name == "edgeid";
  });
  if (ids.size() == 2 && options.tables.one_node_type)
    return in_named_direction(table, ids[0], ids[1]);
  if (ids.size() == 2) require_one_node_type(table, ids[0], ids[1]);
  refuse_unknown_ends(table, "of " + table.titles(spare));
}

void choose_ends(const Columns& table, EdgeColumns& chosen, const LoadOptions& options) {
  const TableOptions& given = options.tables;
  Ends ends{table.choose_one("source-column", given.source_column, given),
            table.choose_one("target-column", given.target_column, given)};
  const bool guessed = !ends.source && !ends.target && DataRules(options).refuses_doubtful_data;
  const Ends usual = usual_ends(table);
  if (!ends.source && usual.source != ends.target) ends.source = usual.source;
  if (!ends.target && usual.target != ends.source) ends.target = usual.target;

  ColumnList used = chosen.attributes;
  for (const auto column : {ends.source, ends.target, chosen.weight}) {
    if (column) used.push_back(*column);
  }
  const ColumnList spare = table.spare(used);
  if (guessed && ends.source && ends.target)
    refuse_rival_ends(table, *ends.source, *ends.target, spare);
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
  if (const auto chosen = table.choose_one("weight-column", given, options.tables)) return chosen;
  if (table.typed && !DataRules(options).reads_all_tables_alike) return std::nullopt;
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
  const auto time = [](std::string_view cell) {
    return text::parse_integer(cell).value_or(0) >= kEarlyTimestamp;
  };
  // NetworkX writes an edge without attributes so.
  if (table.all(column, [](std::string_view cell) { return cell == "{}"; })) return std::nullopt;
  if (table.all(column, time)) {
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

bool names_edge_columns(const Columns& row) {
  // Single letters may well be ids.
  const Ends ends = usual_ends(row);
  const auto has_side = [&](int side) {
    return std::ranges::any_of(row.names, [&](const std::string& name) {
      return side_of(name) == side && name.find(' ') == std::string::npos &&
             std::ranges::none_of(name, text::is_digit);
    });
  };
  return (ends.source && ends.target && row.names[*ends.source].size() > 1) ||
         (has_side(1) && has_side(-1)) || std::ranges::count_if(row.names, names_an_end) > 1;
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
  for (const size_t end : {chosen.source, chosen.target}) refuse_lists_of_ends(table, end);
  if (!given.one_node_type) require_one_node_type(table, chosen.source, chosen.target);
  if (table.names.empty() && !chosen.weight && given.weight_column.empty()) {
    chosen.weight = unnamed_weight(table, table.except(used));
  }
  if (table.width == 2 && (table.names.empty() || !options.directed)) return chosen;
  options.reporter.notice(fmt::format(
      "{}: edges run from column {} to column {}, with {}{}{}", table.name,
      table.title(chosen.source), table.title(chosen.target),
      chosen.weight ? "weights in column " + table.title(*chosen.weight) : "no --weight-column",
      table.listing("attributes", chosen.attributes),
      table.listing("not used", table.except(chosen.all()))));
  return chosen;
}

}  // namespace hindsight::table
