#include <algorithm>
#include <map>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/io/labels/missing_labels.h>

namespace hindsight {
namespace {

bool has_single_labels(const GraphSource* graph) {
  return !graph->labels.multi_label && !graph->labels.values.empty();
}

void drop_classes_named(Labels& labels, const std::vector<std::string>& dropped) {
  const std::vector<int64_t> sizes = class_sizes(labels);
  std::vector<int32_t> occurring;
  std::vector<std::string> names;
  for (int32_t label = 0; label < labels.num_classes; ++label) {
    if (sizes[label] == 0) continue;
    occurring.push_back(label);
    names.push_back(name_of_class(labels, label));
  }
  const std::vector<bool> missing = find_missing_labels(names, "", {.missing_labels = dropped});
  if (std::ranges::count(missing, true) == 0) return;

  std::vector<int32_t> renumbered(labels.num_classes, Labels::kUnlabeled);
  labels.names.clear();
  for (size_t i = 0; i < names.size(); ++i) {
    if (missing[i]) continue;
    renumbered[occurring[i]] = static_cast<int32_t>(labels.names.size());
    labels.names.push_back(std::move(names[i]));
  }
  for (int32_t& label : labels.values) label = label < 0 ? label : renumbered[label];
  labels.num_classes = std::ssize(labels.names);
  if (labels.names.empty()) labels = {};
}

void require_same_label_columns(const GraphSource& first, const GraphSource& other) {
  if (first.labels.names.empty() || other.labels.names.empty() ||
      first.labels.names == other.labels.names) {
    return;
  }
  throw InputError("{} and {} have different label columns; give both the same, in one order",
                   first.name, other.name);
}

bool is_one_hot(const Labels& labels) {
  if (!labels.multi_label) return labels.values.empty();
  for (auto row = labels.values.begin(); row != labels.values.end(); row += labels.width()) {
    const auto has = [&](int32_t value) { return std::count(row, row + labels.width(), value); };
    const bool one = has(1) == 1 && has(0) == labels.width() - 1;
    if (!one && has(Labels::kUnlabeled) != labels.width()) return false;
  }
  return true;
}

}  // namespace

std::string name_of_class(const Labels& labels, int64_t label) {
  return label < std::ssize(labels.names) ? labels.names[label] : std::to_string(label);
}

int64_t count_labeled(const Labels& labels) {
  const std::vector<int32_t>& values = labels.values;
  return (std::ssize(values) - std::ranges::count(values, Labels::kUnlabeled)) / labels.width();
}

std::vector<int64_t> class_sizes(const Labels& labels) {
  std::vector<int64_t> sizes(labels.num_classes);
  if (!labels.multi_label) {
    for (const int32_t label : labels.values) {
      if (label >= 0) ++sizes[label];
    }
    return sizes;
  }
  for (int64_t at = 0; at < std::ssize(labels.values); at += labels.width()) {
    for (int64_t label = 0; label < labels.num_classes; ++label) {
      sizes[label] += labels.values[at + label] == 1 ? 1 : 0;
    }
  }
  return sizes;
}

void drop_missing_classes(std::span<GraphSource* const> graphs, const LoadOptions& options) {
  const Labels& trained = graphs.front()->labels;
  for (GraphSource* graph : graphs) {
    if (!has_single_labels(graph)) continue;
    if (!options.missing_labels.empty()) {
      drop_classes_named(graph->labels, options.missing_labels);
    } else if (graph->labels.names == std::vector<std::string>{"-1", "1"} &&
               std::ranges::count(trained.names, "-1") == 0) {
      drop_classes_named(graph->labels, {"-1"});
    }
  }
}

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

void join_one_hot_labels(std::span<GraphSource* const> graphs, const Reporter& reporter) {
  const Labels& trained = graphs.front()->labels;
  const auto joins = [&](const GraphSource* graph) {
    return is_one_hot(graph->labels) && graph->labels.num_classes == trained.num_classes;
  };
  if (!trained.multi_label || !std::ranges::all_of(graphs, joins)) return;
  reporter.notice(fmt::format("{}: the labels are one-hot, so they are read as {} classes",
                              graphs.front()->name, trained.num_classes));
  for (GraphSource* graph : graphs) {
    Labels& labels = graph->labels;
    std::vector<int32_t> classes(graph->num_nodes, Labels::kUnlabeled);
    for (int64_t at = 0; at < std::ssize(labels.values); ++at) {
      if (labels.values[at] == 1)
        classes[at / labels.width()] = static_cast<int32_t>(at % labels.width());
    }
    labels.values = std::move(classes);
    labels.multi_label = false;
  }
}

void share_class_count(std::span<GraphSource* const> graphs) {
  int64_t most = 0;
  for (const GraphSource* graph : graphs) {
    if (has_single_labels(graph)) most = std::max(most, graph->labels.num_classes);
  }
  for (GraphSource* graph : graphs) {
    if (has_single_labels(graph)) graph->labels.num_classes = most;
  }
}

// A model has an output for every class up to the highest, so one stray id can cost gigabytes.
void refuse_stray_class(std::span<GraphSource* const> graphs) {
  constexpr int64_t kAlwaysAllowed = 1000;
  constexpr int64_t kMostClassesPerUsedOne = 10;
  std::unordered_set<int32_t> used;
  for (const GraphSource* graph : graphs) {
    if (has_single_labels(graph) && graph->labels.num_classes > kAlwaysAllowed)
      used.insert(graph->labels.values.begin(), graph->labels.values.end());
  }
  used.erase(Labels::kUnlabeled);
  if (used.empty()) return;
  const int32_t stray = std::ranges::max(used);
  if (stray < std::max(kAlwaysAllowed, kMostClassesPerUsedOne * std::ssize(used))) return;
  for (const GraphSource* graph : graphs) {
    const std::vector<int32_t>& labels = graph->labels.values;
    const auto node = std::ranges::find(labels, stray);
    if (node == labels.end()) continue;
    throw InputError(
        "{}: node {} has class {}, but only {} classes occur; number them from 0 without gaps, and "
        "give unlabelled nodes -1; or pass --missing-label {}, or --labels-are-classes",
        graph->name, node - labels.begin(), stray, used.size(), stray);
  }
}

std::string labels_checksum(const GraphSource& source) {
  std::string parts;
  for (const GraphSource* graph : {&source, source.val_data.get(), source.test_data.get()}) {
    parts += '\n';
    if (graph == nullptr) continue;
    const auto& [train, val, test] = graph->splits;
    parts += fmt::format("{} {} {} {} {} {}", hash_values(graph->labels.values), hash_values(train),
                         hash_values(val), hash_values(test), graph->labels.num_classes,
                         fmt::join(graph->labels.names, "\t"));
  }
  return hash_text(parts);
}

void check_trained_classes(const GraphSource& data, const Reporter& reporter) {
  const Labels& labels = data.labels;
  std::vector<bool> trained(labels.num_classes);
  for (const NodeId node : data.splits.train) {
    if (!labels.multi_label) trained[labels.values[node]] = true;
    for (int64_t label = 0; label < labels.num_classes && labels.multi_label; ++label) {
      if (labels.values[(node * labels.num_classes) + label] == 1) trained[label] = true;
    }
  }
  for (const auto& other : {data.val_data, data.test_data}) {
    const auto known = [&](NodeId node) -> bool { return trained[other->labels.values[node]]; };
    if (!other || labels.multi_label || std::ranges::any_of(other->splits.train, known)) continue;
    throw InputError("{} has none of the classes of {}; spell them alike", other->name, data.name);
  }
  std::vector<std::string> missing;
  for (int64_t label = 0; label < labels.num_classes; ++label) {
    if (trained[label]) continue;
    missing.push_back(labels.names.empty() ? std::to_string(label)
                                           : fmt::format("'{}'", printable(labels.names[label])));
  }
  if (missing.empty()) return;
  const auto shown = std::span(missing).first(std::min<size_t>(missing.size(), 10));
  const size_t more = missing.size() - shown.size();
  reporter.warn(fmt::format("{}: no training node has class {}{}, of {} classes", data.name,
                            fmt::join(shown, ", "),
                            more > 0 ? fmt::format(" or {} more", more) : "", labels.num_classes));
}

}  // namespace hindsight
