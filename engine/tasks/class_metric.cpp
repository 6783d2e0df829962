#include <algorithm>
#include <numeric>

#include <hindsight/core/error.h>
#include <hindsight/engine/tasks/class_metric.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/io/labels/splits.h>

namespace hindsight {

namespace {

bool labels_differ(const Labels& labels, const std::vector<NodeId>& nodes) {
  const auto of = [&](NodeId node) {
    return std::span(labels.values).subspan(node * labels.width(), labels.width());
  };
  return std::ranges::any_of(
      nodes, [&](NodeId node) { return !std::ranges::equal(of(node), of(nodes.front())); });
}

// Where one class is far the most common, always naming it is accurate, and yet of no use.
Metric usual_metric(const Labels& labels) {
  constexpr int64_t kCommonPerRare = 3;
  if (labels.ranked) return Metric::kRocAuc;
  if (labels.multi_label) return Metric::kMicroF1;
  std::vector<int64_t> sizes = class_sizes(labels);
  std::erase(sizes, 0);
  const int64_t largest = std::ranges::max(sizes);
  const int64_t rest = std::reduce(sizes.begin(), sizes.end()) - largest;
  if (rest == 0 || kCommonPerRare * rest >= largest) return Metric::kAccuracy;
  return sizes.size() == 2 ? Metric::kRocAuc : Metric::kMeanRecall;
}

// How many nodes `split` has, or the graph that takes its place, if all are of one class.
int64_t nodes_of_one_class(const GraphSource& source, const std::vector<NodeId>& split,
                           const GraphSource* separate) {
  const Labels& labels = separate != nullptr ? separate->labels : source.labels;
  const std::vector<NodeId> nodes = separate != nullptr ? labeled_nodes(labels) : split;
  return labels_differ(labels, nodes) ? 0 : std::ssize(nodes);
}

}  // namespace

Metric class_metric(const GraphSource& source, const TrainOptions& options) {
  const bool open = options.metric == Metric::kAuto;
  const Metric metric = open ? usual_metric(source.labels) : options.metric;
  if (options.eval_every == 0) return metric;

  // A split of a few nodes is often of one class by chance, and a run under way may go on.
  const bool resumes = options.resume && std::filesystem::exists(options.checkpoint);
  const bool ranked = metric == Metric::kRocAuc;
  if (!ranked && (resumes || !labels_differ(source.labels, source.splits.train))) return metric;
  const int64_t most_alike = ranked ? 0 : 4;

  if (nodes_of_one_class(source, source.splits.val, source.val_data.get()) > most_alike) {
    throw InputError(
        "the validation nodes of {} are all of one class, so {}; put nodes of two classes in that "
        "split, or pass --eval-every 0",
        source.name,
        ranked ? "they have no ROC AUC" : "a model that always predicts it would score 100%");
  }
  if (nodes_of_one_class(source, source.splits.test, source.test_data.get()) > most_alike) {
    options.reporter.notice(fmt::format(
        "the test nodes are all of one class, so {}",
        ranked ? "there is no test ROC AUC" : "the test score says nothing of the others"));
  }
  return metric;
}

}  // namespace hindsight
