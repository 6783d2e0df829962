// Tells two kinds of node, as in userId,movieId, from two roles of one kind, as in payer,payee.

#include <algorithm>

#include <hindsight/io/table/edge_list.h>

namespace hindsight::table {
namespace {

bool is_listed_word(const std::string& word, std::string_view words) {
  return words.find(' ' + word + ' ') != std::string_view::npos;
}

bool is_person(const std::string& word) {
  return is_listed_word(word,
                        " user customer client person member author actor student patient player "
                        "employee reviewer viewer visitor reader account doctor investor u ");
}

bool is_thing(const std::string& word) {
  return is_listed_word(word,
                        " item product movie film book song track album artist video game app "
                        "paper article document page post word tag topic subject genre category "
                        "venue course drug disease gene protein business merchant shop store "
                        "company group team club project repo device order hotel restaurant "
                        "playlist startup asin sku isbn stockcode ");
}

bool is_role(const std::string& word) {
  return word.empty() ||
         is_listed_word(word,
                        " a b v j node vertex start end head tail left right origin destination "
                        "dest parent child sender receiver recipient friend follower neighbor "
                        "neighbour contact manager buyer seller lender borrower winner loser "
                        "payer payee supervisor boss ");
}

struct EndName {
  std::string kind;
  bool numbered = false;  ///< Whether it ends in "id".
};

EndName parse_end_name(std::string_view name) {
  EndName end{.kind = role_name(name)};
  std::string& kind = end.kind;
  // Graph databases' ends are marked with a backtick, which no column of theirs can have.
  std::erase_if(kind, [](char letter) { return text::is_digit(letter) || letter == '`'; });
  end.numbered = kind.ends_with("id");
  if (end.numbered) kind.resize(kind.size() - 2);
  for (const std::string_view side : {"source", "src", "from", "target", "dst", "to"}) {
    if (kind.starts_with(side) && !is_thing(kind)) kind.erase(0, side.size());
  }
  if (kind.ends_with('s') && !is_thing(kind)) kind.pop_back();
  return end;
}

enum class Kinds : uint8_t { kOne, kTwo, kUnknown };

Kinds named_kinds(const Columns& table, size_t source, size_t target) {
  if (table.names.empty()) return Kinds::kOne;
  const EndName first = parse_end_name(table.names[source]);
  const EndName second = parse_end_name(table.names[target]);
  const std::string& one = first.kind;
  const std::string& other = second.kind;
  if (one == other || is_role(one) || is_role(other)) return Kinds::kOne;
  const auto known = [](const std::string& word) { return is_person(word) || is_thing(word); };
  if (known(one) && known(other))
    return is_thing(one) || is_thing(other) ? Kinds::kTwo : Kinds::kUnknown;
  // Roles of one kind mostly share a stem, as in citing_id,cited_id or user_id,other_user_id.
  const bool akin =
      one.substr(0, 3) == other.substr(0, 3) ||
      (std::min(one.size(), other.size()) > 2 && (one.ends_with(other) || other.ends_with(one)));
  if (akin) return Kinds::kOne;
  return first.numbered && second.numbered ? Kinds::kTwo : Kinds::kUnknown;
}

// Neo4j's, as in :START_ID(Person).
std::string_view id_space(std::string_view name) {
  const size_t open = name.find("ID(");
  return open == std::string_view::npos ? "" : name.substr(open);
}

}  // namespace

bool names_an_end(const std::string& cell) {
  // Digits and single letters are those of ids, such as user7.
  const std::string kind = parse_end_name(cell).kind;
  return kind.size() > 1 && std::ranges::none_of(cell, text::is_digit) &&
         (is_role(kind) || is_person(kind) || is_thing(kind));
}

void refuse_two_node_types(std::string_view table, std::string_view evidence) {
  throw InputError(
      "{}: {} two kinds of node, and where one id stands for a node of each, they would be merged; "
      "if the ends are of one kind, or no id is used for both, pass --one-node-type",
      table, evidence);
}

void require_one_node_type(const Columns& table, size_t source, size_t target) {
  if (table.names.empty()) return;
  const std::string& first = table.names[source];
  const std::string& second = table.names[target];
  if (id_space(first) != id_space(second) || named_kinds(table, source, target) == Kinds::kTwo) {
    refuse_two_node_types(table.name,
                          fmt::format("the columns {} name", table.titles({source, target})));
  }
}

// Roles of one kind draw on one range of numbers. Two kinds that are numbered apart each have a
// range of their own, which is as long as there are nodes of that kind.
void require_one_numbering(const Columns& table, const EdgeColumns& columns,
                           const NumberRange& sources, const NumberRange& targets) {
  constexpr int64_t kFewestRows = 100;
  if (std::min(sources.count, targets.count) < kFewestRows ||
      named_kinds(table, columns.source, columns.target) == Kinds::kOne) {
    return;
  }
  const bool overlap =
      std::max(sources.lowest, targets.lowest) <= std::min(sources.highest, targets.highest);
  const auto [shorter, longer] =
      std::minmax({sources.highest - sources.lowest, targets.highest - targets.lowest});
  if (!overlap || 5 * shorter >= 4 * longer) return;
  refuse_two_node_types(
      table.name,
      fmt::format("the columns {} run from {} to {} and from {} to {}, so they seem to number",
                  table.titles({columns.source, columns.target}), sources.lowest, sources.highest,
                  targets.lowest, targets.highest));
}

}  // namespace hindsight::table
