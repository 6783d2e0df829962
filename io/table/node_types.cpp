// Tells two kinds of node, as in userId,movieId, from two roles of one kind, as in payer,payee.

#include <algorithm>

#include <hindsight/io/table/edge_list.h>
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
    for (const std::string_view side : {"source", "src", "from", "target", "dst", "to"}) {
      if (word.starts_with(side) && noun_of(word) == Noun::kUnknown) word.erase(0, side.size());
    }
    if (word.ends_with('s') && noun_of(word) == Noun::kUnknown) word.pop_back();
    noun = noun_of(word);
  }
};

enum class Kinds : uint8_t { kOne, kTwo, kUnknown };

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
  return first.numbered && second.numbered && wider != Noun::kRole ? Kinds::kTwo : Kinds::kUnknown;
}

// Neo4j's, as in :START_ID(Person).
std::string_view id_space(std::string_view name) {
  return name.substr(std::min(name.find("ID("), name.size()));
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
void require_one_numbering(const Columns& table, const EdgeColumns& columns, const EndIds& ends,
                           const IdDictionary& ids) {
  if (named_kinds(table, columns.source, columns.target) == Kinds::kOne) return;
  int64_t shared = 0;
  int64_t lowest = kSmallIds;
  int64_t highest = 0;
  ends.sources.for_each([&](IdCode id) {
    const int64_t number = is_small(id) ? id / 2 : text::parse_integer(ids.text(id)).value_or(-1);
    if (!ends.targets.contains(id) || number < 0 || number >= kSmallIds) return;
    ++shared;
    lowest = std::min(lowest, number);
    highest = std::max(highest, number);
  });
  const auto [fewer, more] = std::minmax({ends.sources.size(), ends.targets.size()});
  const bool same_nodes = !ends.loops && 10 * shared >= 9 * more;
  const bool far_apart = 2 * shared >= fewer && highest - lowest > 10 * shared;
  if (shared == 0 || same_nodes || far_apart) return;
  refuse_two_node_types(
      table.name, fmt::format("the columns {} share numbers from {} to {}, but they may number",
                              table.titles({columns.source, columns.target}), lowest, highest));
}

}  // namespace hindsight::table
