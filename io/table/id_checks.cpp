#include <algorithm>
#include <utility>

#include <hindsight/io/table/read_tables.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::table {
namespace {

void require_overlap(const ReadTables& read, const std::string& name, const IdSet& nodes,
                     bool chosen) {
  const IdSet& in_edges = read.edges.nodes;
  const int64_t shared = nodes.size() - nodes.without(in_edges).size();
  if (2 * shared >= std::min(nodes.size(), in_edges.size()) || (chosen && shared > 0)) return;
  throw InputError(
      "{} and {} share only {} ids: the first has '{}' and the second '{}'; if the ids are in "
      "another column, pass --id-column, or --id-column none if the rows are the nodes 0, 1, 2",
      name, read.edge_name, shared, read.first_outside(nodes, in_edges),
      read.first_outside(in_edges, nodes));
}

// A header that is read as a row adds the node 0, or without ids a last node.
void check_first_row(const ReadTables& read, const NodeTable& own) {
  const Columns& table = own.columns.table;
  const IdSet& in_edges = read.edges.nodes;
  if (table.text.first_row_in_doubt && (!own.columns.id || !in_edges.contains(own.rows[0]))) {
    table.refuse_doubtful_header("--node-header");
  }
  const IdCode added = own.columns.id ? own.rows.front() : own.rows.back();
  const auto confirms = [&](const NodeTable& other) {
    return !other.columns.table.text.first_row_counts && other.nodes.contains(added);
  };
  if (table.text.first_row_counts && !in_edges.contains(added) &&
      std::ranges::none_of(read.tables, confirms) &&
      !(read.sparse && read.sparse->nodes.contains(added))) {
    table.refuse_doubtful_header("--node-header", fmt::format("no other file has node '{}'",
                                                              printable(read.ids.text(added))));
  }
}

// Where one file counts from 0 and another from 1, every row would go to its node's neighbour.
void check_first_id(const ReadTables& read, const NodeTable& own, const TableOptions& given) {
  const IdSet& in_edges = read.edges.nodes;
  const std::string& name = own.columns.table.name;
  const int64_t rows = std::ssize(own.rows);
  const int64_t rowless = in_edges.without(own.nodes).size();
  const auto has = [](const IdSet& ids, int64_t id) {
    return id < kSmallIds && ids.contains(code_of_small(id));
  };
  if (own.counts_rows() && !given.first_id && has(own.nodes, 0) && !has(in_edges, 0) &&
      rowless < in_edges.size()) {
    throw InputError(
        "{} has no ids but the numbers of its rows, and {} does not name node 0, so its ids may be "
        "1-based; pass --first-id 1{} if the first row is node 1, or else --first-id 0",
        name, read.edge_name, own.columns.table.text.first_row_counts ? " --node-header no" : "");
  }
  if (!own.columns.id && rowless > 0) {
    throw InputError(
        "{} has no ids, and no row for node '{}' of {}; add a column of ids, or if they are "
        "1-based, pass --first-id 1",
        name, read.first_outside(in_edges, own.nodes), read.edge_name);
  }
  const auto lacks_last = [&](const IdSet& from_0, const IdSet& from_1) {
    return has(from_0, 0) && !has(from_0, rows) && has(from_1, rows) && !has(from_1, 0);
  };
  if (given.id_column.empty() && !given.first_id && rowless == 1 &&
      (lacks_last(own.nodes, in_edges) || lacks_last(in_edges, own.nodes))) {
    throw InputError(
        "one of {} and {} seems to count its nodes from 0, and the other from 1; number them "
        "alike, or if the ids are right as they are, pass --id-column",
        name, read.edge_name);
  }
}

// Whether capitals are as common within the ids as they are in base64, and in no name. What an id
// shares with the one before it, such as a prefix, does not count.
bool are_mixed_case_codes(const IdDictionary& ids) {
  const auto small = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto capital = [](char letter) { return letter != text::lower(letter); };
  int64_t letters = 0;
  int64_t capitals = 0;
  for (int64_t word = 1; word < ids.words(); ++word) {
    const std::string_view id = ids.word(word);
    if (std::ranges::none_of(id, small)) continue;
    const int64_t common = std::ranges::mismatch(id, ids.word(word - 1)).in1 - id.begin();
    for (int64_t at = std::max<int64_t>(common, 1); at < std::ssize(id); ++at) {
      const bool within_word = small(text::lower(id[at - 1])) || text::is_digit(id[at - 1]);
      if (!within_word || !small(text::lower(id[at]))) continue;
      ++letters;
      capitals += capital(id[at]) ? 1 : 0;
    }
  }
  return 4 * capitals > letters;
}

// A node whose id is spelt in two ways would fall into two.
void refuse_two_spellings(const ReadTables& read, const IdSet& all) {
  std::optional<bool> codes;
  const auto compare = [&](IdCode first, IdCode second) {
    const std::string one = read.ids.text(first);
    const std::string other = read.ids.text(second);
    const auto has_both = [&](const IdSet& nodes) {
      return nodes.contains(first) && nodes.contains(second);
    };
    if (std::ranges::any_of(read.tables, has_both, &NodeTable::nodes) ||
        (read.sparse && has_both(read.sparse->nodes)) ||
        text::loose_spelling(one) != text::loose_spelling(other))
      return;
    if (!codes.has_value()) codes = are_mixed_case_codes(read.ids);
    if (*codes && text::same_word(one, other)) return;
    throw InputError(
        "{}: the ids '{}' and '{}' may be one node in two spellings; spell them alike, or if they "
        "are two nodes, pass --exact-ids",
        read.edge_name, printable(one), printable(other));
  };
  read.ids.require_room(8 * read.ids.words());
  std::vector<std::pair<uint32_t, IdCode>> hashes(read.ids.words());
  for (int32_t word = 0; word < read.ids.words(); ++word) {
    const std::string loose = text::loose_spelling(read.ids.word(word));
    hashes[word] = {hash_of_id(loose), code_of_word(word)};
    const int64_t number = text::is_natural(loose) ? text::parse_integer(loose).value_or(-1) : -1;
    if (number >= 0 && number < kSmallIds && all.contains(code_of_small(number)))
      compare(code_of_small(number), code_of_word(word));
  }
  std::ranges::sort(hashes);
  for (size_t at = 1; at < hashes.size(); ++at) {
    if (hashes[at - 1].first == hashes[at].first) compare(hashes[at - 1].second, hashes[at].second);
  }
}

// An id that has both a row and an edge is a node, whatever it looks like.
void refuse_stray_ids(const ReadTables& read, const IdSet& all) {
  const auto refuse = [&](IdCode id, std::string_view doubt) {
    if (read.with_rows.contains(id) && read.edges.nodes.contains(id)) return;
    const auto own = std::ranges::find_if(
        read.tables, [&](const NodeTable& table) { return table.nodes.contains(id); });
    throw InputError(
        "{} has the id '{}', which {}; remove its rows, or if it is a node, pass "
        "--exact-ids",
        own == read.tables.end() ? read.edge_name : own->columns.table.name,
        printable(read.ids.text(id)), doubt);
  };
  std::vector<IdCode> last_rows = {read.edges.last_source};
  for (const NodeTable& own : read.tables) last_rows.push_back(own.rows.back());
  for (const IdCode id : last_rows) {
    if (text::is_one_of(text::plain_name(read.ids.text(id)),
                        {"total", "totals", "grandtotal", "subtotal", "sum", "average", "mean"}))
      refuse(id, "may begin a last row of totals");
  }
  // An end such as NULL, or the one negative number, would join all the nodes that have no partner.
  const auto negative = [](std::string_view id) {
    return id.starts_with('-') && text::is_number(id);
  };
  const bool lone = std::ranges::count_if(read.ids.all_words(), negative) == 1;
  constexpr int64_t kFewWords = 3;
  std::vector<IdCode> words;
  for (int32_t word = 0; word < read.ids.words(); ++word) {
    const std::string_view id = read.ids.word(word);
    if (!read.with_rows.contains(code_of_word(word)) &&
        (text::is_missing(id) || id == "None" || (lone && negative(id))))
      refuse(code_of_word(word), "may stand for a missing value");
    if (std::ssize(words) <= kFewWords && !text::is_natural(id) && !text::is_number(id))
      words.push_back(code_of_word(word));
  }
  if (std::ssize(words) > kFewWords || all.size() <= 4 * std::ssize(words)) return;
  for (const IdCode id : words) refuse(id, "is no number, though nearly all others are");
}

}  // namespace

IdSet compare_ids(const ReadTables& read, const LoadOptions& options) {
  const Reporter& reporter = options.reporter;
  const IdSet& in_edges = read.edges.nodes;
  IdSet all = read.with_rows;
  all.insert(in_edges);
  const auto report_outside = [&](const std::string& name, const char* what, const IdSet& nodes) {
    if (const int64_t count = all.without(nodes).size(); count > 0) {
      reporter.notice(fmt::format("{}: {}: {}, such as '{}'", name, what, count,
                                  read.first_outside(all, nodes)));
    }
  };
  for (const NodeTable& own : read.tables) {
    const std::string& name = own.columns.table.name;
    check_first_row(read, own);
    check_first_id(read, own, options.tables);
    require_overlap(read, name, own.nodes, !options.tables.id_column.empty());
    if (!own.columns.inputs().empty()) report_outside(name, "nodes without a row", own.nodes);
  }
  if (read.sparse) {
    require_overlap(read, read.sparse->name, read.sparse->nodes, true);
    report_outside(read.sparse->name, "nodes without a row", read.sparse->nodes);
  }
  report_outside(read.edge_name, "nodes that no edge names", in_edges);

  if (std::ranges::count(read.ids.all_words(), "{}") > 0) {
    throw InputError(
        "{} looks like NetworkX's multiline adjacency list, which is not read; save it with "
        "write_edgelist(data=False)",
        read.edge_name);
  }
  if (!options.tables.exact_ids && DataRules(options).refuses_doubtful_data) {
    refuse_two_spellings(read, all);
    refuse_stray_ids(read, all);
  }
  if (!read.ids.respelling().empty()) {
    reporter.notice(fmt::format("{}: ids that were saved as floats count as integers: {}",
                                read.edge_name, read.ids.respelling()));
  }
  return all;
}

}  // namespace hindsight::table
