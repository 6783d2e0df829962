#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/io/labels/label_checks.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/io/text/words.h>

namespace hindsight {
namespace {

// The classes that occur.
struct ClassCensus {
  std::string source;
  std::vector<std::string> names;
  std::vector<int64_t> sizes;
  int64_t nodes = 0;
};

ClassCensus take_census(std::span<GraphSource* const> graphs, const LabelPlace& place) {
  std::map<int64_t, int64_t> members;
  ClassCensus census{.source = place.table.empty() ? graphs.front()->name : place.table};
  for (const GraphSource* graph : graphs) {
    census.nodes += count_labeled(graph->labels);
    const std::vector<int64_t> sizes = class_sizes(graph->labels);
    for (int64_t label = 0; label < std::ssize(sizes); ++label) {
      if (sizes[label] > 0) members[label] += sizes[label];
    }
  }
  for (const auto& [label, count] : members) {
    census.names.push_back(name_of_class(graphs.front()->labels, label));
    census.sizes.push_back(count);
  }
  return census;
}

// Sorted, and empty unless all are numbers.
std::vector<float> numbers_among(const std::vector<std::string>& names) {
  std::vector<float> numbers;
  for (std::string name : names) {
    for (const std::string_view unit : {"$", "%", "€", "£"}) {
      if (const size_t at = name.find(unit); at != std::string::npos) name.erase(at, unit.size());
    }
    std::ranges::replace(name, ',', '.');
    const std::optional<float> number = text::parse_float(name);
    if (!number || !std::isfinite(*number)) return {};
    numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

// Neighbouring values of a quantity are about equally common, and its high values dwindle away. The
// sizes of classes jump, unless the classes are numbered by them.
bool is_smooth(const ClassCensus& census) {
  constexpr double kRoughest = 0.6;  // Sizes in any order give about 2.
  const std::vector<int64_t>& sizes = census.sizes;
  const double mean = static_cast<double>(census.nodes) / static_cast<double>(sizes.size());
  double spread = 0;
  double steps = -static_cast<double>(census.nodes);  // Chance alone adds twice that.
  for (size_t at = 0; at < sizes.size(); ++at) {
    spread += std::pow(static_cast<double>(sizes[at]) - mean, 2);
    if (at > 0) steps += std::pow(sizes[at] - sizes[at - 1], 2);
  }
  const int64_t peak = std::ranges::max(sizes);
  const auto on_slope = [&](int64_t size) { return 5 * size > peak && 5 * size <= 3 * peak; };
  return steps < kRoughest * spread && 8 * sizes.back() <= peak &&
         std::ranges::count_if(sizes, on_slope) > 1 &&
         !std::ranges::is_sorted(sizes, std::greater());
}

// Many classes are numbered from about 0, and leave few numbers out. Percentages end at 100.
bool looks_like_a_quantity(const std::vector<float>& numbers, const ClassCensus& census,
                           std::string_view column) {
  constexpr size_t kMostGrades = 10;
  constexpr size_t kMostCodes = 20;
  constexpr float kHighestStart = 5;
  if (numbers.size() <= kMostGrades) return false;
  const auto fractional = [](float number) { return number != std::floor(number); };
  if (std::ranges::any_of(numbers, fractional)) return true;
  if (text::has_word(column,
                     {"class", "category", "cluster", "community", "group", "type", "code"}))
    return false;
  if (is_smooth(census) ||
      text::has_word(column,
                     {"age",     "amount", "cost",    "count",      "days",  "duration", "income",
                      "num",     "pct",    "percent", "percentage", "price", "quantity", "rate",
                      "revenue", "salary", "score",   "total",      "views", "year",     "years"}))
    return true;
  return numbers.size() > kMostCodes &&
         (std::abs(numbers.front()) > kHighestStart || numbers.back() == 100 ||
          4 * static_cast<float>(numbers.size()) < 3 * numbers.back());
}

// A handful of nodes may well be all different.
bool looks_like_names(const ClassCensus& census) {
  const int64_t classes = std::ssize(census.names);
  return (classes > 5 && classes == census.nodes) || (classes > 10 && 2 * classes > census.nodes) ||
         (classes > 50 && 2 * std::ranges::count(census.sizes, 1) > classes);
}

// Each combination would otherwise become a class of its own.
void refuse_lists_of_labels(const ClassCensus& census) {
  const std::set<std::string_view> classes(census.names.begin(), census.names.end());
  const auto list = std::ranges::find_if(census.names, [&](std::string_view name) {
    const size_t mark = name.find_first_of(";|");
    return name == "<list>" || name.starts_with("['") || name.starts_with("[\"") ||
           (mark != std::string_view::npos && classes.contains(name.substr(0, mark)));
  });
  if (list == census.names.end()) return;
  throw InputError(
      "{}: labels such as '{}' are lists of names, which are not read; save a column of 0 and 1 "
      "for each name and list those in --label-column, or pass --labels-are-classes",
      census.source, printable(*list));
}

// A second spelling, or a note among numbers, would become a class of its own.
void refuse_stray_spellings(const ClassCensus& census) {
  std::map<std::string, std::string_view> spellings;
  for (const std::string& name : census.names) {
    const size_t point = name.find_last_not_of('0');
    const bool whole = text::is_number(name) && point != std::string::npos && name[point] == '.';
    const auto [known, fresh] =
        spellings.emplace(text::loose_spelling(whole ? name.substr(0, point) : name), name);
    if (fresh) continue;
    throw InputError(
        "{}: the labels '{}' and '{}' may be one class in two spellings; spell them alike, or pass "
        "--labels-are-classes",
        census.source, printable(known->second), printable(name));
  }
  const auto note = [](std::string_view name) {
    return std::ranges::none_of(name, text::is_digit);
  };
  const int64_t notes = std::ranges::count_if(census.names, note);
  if (notes == 0 || std::ranges::count_if(census.names, text::is_number) <= 3 * notes) return;
  throw InputError(
      "{}: the label '{}' is no number, though nearly all others are; if it means no label, list "
      "it in --missing-label, or else pass --labels-are-classes",
      census.source, printable(*std::ranges::find_if(census.names, note)));
}

// With several labels a node, there is one class if each label that occurs is on every node.
void require_two_classes(const ClassCensus& census) {
  const auto on_all = [&](int64_t size) { return size == census.nodes; };
  if (census.nodes < 2 || !std::ranges::all_of(census.sizes, on_all)) return;
  throw InputError(
      "{}: only one class is labelled: all {} labelled nodes are '{}', so any model would score "
      "100%; label some nodes of another class, or pass another --label-column, or "
      "--missing-label none if a class was taken for no label",
      census.source, census.nodes, printable(fmt::to_string(fmt::join(census.names, ", "))));
}

}  // namespace

void require_classes(std::span<GraphSource* const> graphs, const LoadOptions& options,
                     const LabelPlace& place) {
  if (graphs.front()->labels.values.empty()) return;
  const ClassCensus census = take_census(graphs, place);
  const bool trusted = options.labels_are_classes || graphs.front()->labels.multi_label;
  if (!trusted) refuse_lists_of_labels(census);
  require_two_classes(census);
  if (trusted) return;
  if (const std::vector<float> numbers = numbers_among(census.names);
      looks_like_a_quantity(numbers, census, place.column)) {
    throw InputError(
        "{}: the labels look like a quantity, not classes: {} nodes have {} different values, from "
        "{} to {}. {}; or pass another --label-column, or --labels-are-classes",
        census.source, census.nodes, numbers.size(), numbers.front(), numbers.back(),
        kQuantityAdvice);
  }
  if (looks_like_names(census)) {
    throw InputError(
        "{}: the labels look like names, not classes: {} rows have {} different values, such as "
        "'{}'; pass another --label-column, or group them, or pass --labels-are-classes",
        census.source, census.nodes, census.names.size(), printable(census.names.front()));
  }
  refuse_stray_spellings(census);
}

}  // namespace hindsight
