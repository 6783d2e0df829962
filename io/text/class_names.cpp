#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/text/class_names.h>

namespace hindsight {
namespace {

std::string name_of_class(const Labels& labels, int64_t label) {
  return labels.names.empty() ? std::to_string(label) : labels.names[label];
}

void require_same_label_columns(const GraphSource& first, const GraphSource& other) {
  if (first.labels.names.empty() || other.labels.names.empty() ||
      first.labels.names == other.labels.names) {
    return;
  }
  throw InputError("{} and {} have different label columns; give both the same, in one order",
                   first.name, other.name);
}

}  // namespace

void share_class_names(std::span<GraphSource* const> graphs) {
  const auto named = [](const GraphSource* graph) { return !graph->labels.names.empty(); };
  const auto multi_label = [](const GraphSource* graph) { return graph->labels.multi_label; };
  if (graphs.size() < 2 || std::ranges::none_of(graphs, named)) return;
  if (std::ranges::any_of(graphs, multi_label)) {
    for (const GraphSource* graph : graphs) require_same_label_columns(*graphs.front(), *graph);
    return;
  }

  std::vector<std::string> names;
  std::map<std::string, int32_t> numbers;
  const auto number_of = [&](const std::string& name) {
    const auto [entry, fresh] = numbers.emplace(name, static_cast<int32_t>(names.size()));
    if (fresh) names.push_back(name);
    return entry->second;
  };
  for (GraphSource* graph : graphs) {
    Labels& labels = graph->labels;
    // Unnamed classes may have gaps of any size, so only those that occur get a name.
    std::map<int32_t, int32_t> shared;
    for (int32_t label = 0; label < std::ssize(labels.names); ++label) shared[label] = 0;
    for (const int32_t label : labels.values) shared[label] = Labels::kUnlabeled;
    for (auto& [label, number] : shared) {
      if (label >= 0) number = number_of(name_of_class(labels, label));
    }
    for (int32_t& label : labels.values) label = shared[label];
  }
  for (GraphSource* graph : graphs) {
    if (graph->labels.values.empty()) continue;
    graph->labels.names = names;
    graph->labels.num_classes = std::ssize(names);
  }
}

}  // namespace hindsight
