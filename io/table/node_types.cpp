// Tells two kinds of node, as in userId,movieId, from two roles of one kind, as in payer,payee.

#include <algorithm>

#include <hindsight/io/table/read_tables.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::table {
namespace {

// What a column's name calls its nodes. A side suits any kind of node, and a role any person.
enum class Noun : uint8_t { kSide, kRole, kPerson, kThing, kUnknown };

Noun noun_of(const std::string& word) {
  const auto among = [&](std::string_view words) {
    return words.find(' ' + word + ' ') != std::string_view::npos;
  };
  if (word.empty() ||
      among(" a b v j node vertex start end head tail left right origin destination dest parent "
            "child neighbor neighbour reference related similar predecessor successor "))
    return Noun::kSide;
  if (among(" sender receiver recipient friend follower contact manager supervisor boss buyer "
            "seller lender borrower winner loser payer payee referrer referee referral referredby "
            "inviter invitee invitedby reportsto sponsor mentor "))
    return Noun::kRole;
  if (among(" user customer client person member author actor student patient player employee "
            "worker reviewer viewer visitor reader account doctor investor u "))
    return Noun::kPerson;
  return among(
             " item product movie film book song track album artist video game app paper article "
             "document page post word tag topic subject genre category venue course drug disease "
             "gene protein business merchant shop store company group team club project repo "
             "device order hotel restaurant playlist startup asin sku isbn stockcode ")
             ? Noun::kThing
             : Noun::kUnknown;
}

struct EndName {
  std::string word;
  bool numbered = false;  ///< Whether it ends in "id".
  Noun noun = Noun::kUnknown;

  explicit EndName(std::string_view name) : word(role_name(name)) {
    std::erase_if(word, text::is_digit);
    numbered = word.ends_with("id");
    if (numbered) word.resize(word.size() - 2);
    for (const std::string_view side :
         {"source", "src", "from", "origin", "target", "dst", "destination", "to"}) {
      if (word.ends_with(side) && noun_of(word) == Noun::kUnknown)
        word.resize(word.size() - side.size());
      if (word.starts_with(side) && noun_of(word) == Noun::kUnknown) word.erase(0, side.size());
    }
    if (word.ends_with('s') && noun_of(word) == Noun::kUnknown) word.pop_back();
    noun = noun_of(word);
  }
};

enum class Kinds : uint8_t { kOne, kTwo, kLikelyTwo, kUnknown };

Kinds named_kinds(const Columns& table, size_t source, size_t target) {
  if (table.names.empty()) return Kinds::kOne;
  const EndName first(table.names[source]);
  const EndName second(table.names[target]);
  const std::string& one = first.word;
  const std::string& other = second.word;
  const auto [wider, narrower] = std::minmax(first.noun, second.noun);
  if (one == other || wider == Noun::kSide) return Kinds::kOne;
  if (narrower != Noun::kUnknown)
    return wider == Noun::kRole && narrower != Noun::kThing ? Kinds::kOne : Kinds::kTwo;
  // Roles of one kind mostly share a stem, as in citing_id,cited_id or user_id,other_user_id.
  const bool akin =
      one.substr(0, 3) == other.substr(0, 3) ||
      (std::min(one.size(), other.size()) > 2 && (one.ends_with(other) || other.ends_with(one)));
  if (akin) return Kinds::kOne;
  return first.numbered && second.numbered && wider != Noun::kRole ? Kinds::kLikelyTwo
                                                                   : Kinds::kUnknown;
}

// Neo4j's, as in :START_ID(Person).
std::string_view id_space(std::string_view name) {
  return name.substr(std::min(name.find("ID("), name.size()));
}

struct NumberSpan {
  int64_t count = 0;
  int64_t lowest = kSmallIds;
  int64_t highest = 0;
};

// Of those ids that are numbers which a table may have counted up to.
NumberSpan numbers_in(const IdSet& set, const IdDictionary& ids) {
  NumberSpan span;
  set.for_each([&](IdCode id) {
    const int64_t number = is_small(id) ? id / 2 : text::parse_integer(ids.text(id)).value_or(-1);
    if (number < 0 || number >= kSmallIds) return;
    span = {span.count + 1, std::min(span.lowest, number), std::max(span.highest, number)};
  });
  return span;
}

// The table of the larger of two kinds has the numbers of the smaller too, which then fill the
// start of its range and no more.
bool one_table_has_both_ends(const ReadTables& read) {
  const auto has_all = [&](const IdSet& nodes) {
    return read.edges.nodes.without(nodes).size() == 0;
  };
  if (std::ranges::none_of(read.tables, has_all, &NodeTable::nodes) &&
      !(read.sparse && has_all(read.sparse->nodes)))
    return false;
  NumberSpan shorter = numbers_in(read.edges.ends.sources, read.ids);
  NumberSpan longer = numbers_in(read.edges.ends.targets, read.ids);
  if (shorter.highest > longer.highest) std::swap(shorter, longer);
  const int64_t start = std::min(shorter.lowest, longer.lowest);
  const int64_t reach = shorter.highest - start;
  return longer.lowest > shorter.highest || 2 * shorter.count <= reach ||
         4 * reach >= 3 * (longer.highest - start);
}

// A hub or two without a row are no sign of a wrong column.
void refuse_end_without_rows(const Columns& table, const EdgeColumns& columns,
                             const ReadTables& read) {
  const EndIds& ends = read.edges.ends;
  const auto has_rows = [&](const IdSet& end) {
    return end.without(read.with_rows).size() < end.size();
  };
  const bool sources_known = has_rows(ends.sources);
  const IdSet& strangers = sources_known ? ends.targets : ends.sources;
  if (sources_known == has_rows(ends.targets) || strangers.size() <= 2) return;
  throw InputError(
      "{}: none of the {} ids in column {}, such as '{}', has a row in a node table; write the ids "
      "alike, or pass --source-column and --target-column, or if they are further nodes, "
      "--one-node-type",
      table.name, strangers.size(), table.title(sources_known ? columns.target : columns.source),
      read.first_outside(strangers, read.with_rows));
}

}  // namespace

bool names_an_end(const std::string& cell) {
  // Digits and single letters are those of ids, such as user7.
  const EndName end(cell);
  return end.word.size() > 1 && end.noun != Noun::kUnknown &&
         std::ranges::none_of(cell, text::is_digit);
}

bool names_a_person(const std::string& cell) {
  const Noun noun = EndName(cell).noun;
  return noun == Noun::kRole || noun == Noun::kPerson;
}

void refuse_two_node_types(std::string_view table, std::string_view evidence) {
  throw InputError(
      "{}: {} two kinds of node, and where one id stands for a node of each, they would be merged; "
      "if the ends are of one kind, or no id is used for both, pass --one-node-type",
      table, evidence);
}

void require_one_node_type(const Columns& table, size_t source, size_t target) {
  if (table.names.empty() || (id_space(table.names[source]) == id_space(table.names[target]) &&
                              named_kinds(table, source, target) != Kinds::kTwo)) {
    return;
  }
  refuse_two_node_types(table.name, "the columns " + table.titles({source, target}) + " name");
}

// Two kinds that are each numbered in turn share their low numbers by chance, and now and then a
// row has the same number twice. One kind has the same nodes at both ends and no such rows, or ids
// too far apart to meet by chance.
void require_one_numbering(const Columns& table, const EdgeColumns& columns, const ReadTables& read,
                           const LoadOptions& options) {
  refuse_end_without_rows(table, columns, read);
  const Kinds kinds = named_kinds(table, columns.source, columns.target);
  // Training has settled it for the graphs that follow, whose ranges may be any.
  const ColumnNames& trained = options.tables.trained_columns;
  const bool settled =
      kinds == Kinds::kLikelyTwo ? trained.contains("source-column") : !trained.empty();
  if (kinds == Kinds::kOne || settled || one_table_has_both_ends(read)) return;
  const std::string titles = table.titles({columns.source, columns.target});
  if (kinds == Kinds::kLikelyTwo)
    refuse_two_node_types(table.name, "the columns " + titles + " seem to name");
  const EndIds& ends = read.edges.ends;
  const auto [shared, lowest, highest] =
      numbers_in(ends.sources.without(ends.sources.without(ends.targets)), read.ids);
  const auto [fewer, more] = std::minmax({ends.sources.size(), ends.targets.size()});
  const bool same_nodes = !ends.loops && 10 * shared >= 9 * more;
  const bool far_apart = 2 * shared >= fewer && highest - lowest > 10 * shared;
  if (shared == 0 || same_nodes || far_apart) return;
  refuse_two_node_types(
      table.name, fmt::format("the columns {} share numbers from {} to {}, but they may number",
                              titles, lowest, highest));
}

}  // namespace hindsight::table
