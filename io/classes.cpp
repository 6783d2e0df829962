#include <algorithm>
#include <string>
#include <unordered_set>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/classes.h>
#include <hindsight/io/input_file.h>

namespace hindsight {
namespace {

// A model has an output for every class up to the highest, so one stray id can cost gigabytes.
void refuse_stray_class(const GraphSource& highest, std::span<GraphSource* const> graphs) {
  constexpr int64_t kAlwaysAllowed = 1000;
  constexpr int64_t kMostClassesPerUsedOne = 10;
  const std::vector<int32_t>& labels = highest.labels.values;
  const auto stray = std::ranges::max_element(labels);
  if (*stray < kAlwaysAllowed) return;
  std::unordered_set<int32_t> used;
  for (const GraphSource* data : graphs) {
    for (const int32_t label : data->labels.values) used.insert(label);
  }
  used.erase(Labels::kUnlabeled);
  if (*stray < kMostClassesPerUsedOne * std::ssize(used)) return;
  throw InputError(
      "{}: node {} has class {}, but only {} classes occur; number them from 0 without gaps, and "
      "give unlabelled nodes -1",
      highest.name, stray - labels.begin(), *stray, used.size());
}

}  // namespace

void share_class_count(std::span<GraphSource* const> graphs) {
  std::vector<GraphSource*> counted(graphs.begin(), graphs.end());
  std::erase_if(counted, [](const GraphSource* data) {
    return data->labels.multi_label || data->labels.values.empty();
  });
  if (counted.empty()) return;
  const GraphSource& highest = *std::ranges::max(
      counted, {}, [](const GraphSource* data) { return data->labels.num_classes; });
  refuse_stray_class(highest, counted);
  for (GraphSource* data : counted) data->labels.num_classes = highest.labels.num_classes;
}

void warn_of_one_hot_labels(const GraphSource& data, const Reporter& reporter) {
  const Labels& labels = data.labels;
  const auto has_one_class = [&](NodeId node) {
    return std::ranges::count(
               std::span(labels.values).subspan(node * labels.width(), labels.width()), 1) == 1;
  };
  if (!labels.multi_label || data.splits.train.empty() ||
      !std::ranges::all_of(data.splits.train, has_one_class))
    return;
  reporter.notice(
      fmt::format("warning: {}: the labels are read as multi-label, but each training node has "
                  "just one; if they "
                  "are one-hot, save y.argmax(1) instead",
                  data.name));
}

void warn_of_untrained_classes(const GraphSource& data, const Reporter& reporter) {
  const Labels& labels = data.labels;
  std::vector<bool> trained(labels.num_classes);
  for (const NodeId node : data.splits.train) {
    if (!labels.multi_label) {
      trained[labels.values[node]] = true;
      continue;
    }
    for (int64_t label = 0; label < labels.num_classes; ++label) {
      if (labels.values[(node * labels.num_classes) + label] == 1) trained[label] = true;
    }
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
  reporter.notice(fmt::format("warning: {}: no training node has class {}{}, of {} classes",
                              data.name, fmt::join(shown, ", "),
                              more > 0 ? fmt::format(" or {} more", more) : "",
                              labels.num_classes));
}

}  // namespace hindsight
