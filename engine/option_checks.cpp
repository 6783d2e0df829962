#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/engine/option_checks.h>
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

std::vector<NodeId> scored_nodes(const Dataset& separate) {
  validate(separate);
  return labeled_nodes(separate);
}
std::vector<NodeId> scored_nodes(const GraphSource& separate) {
  return labeled_nodes(separate.labels);
}

// Where one of two classes is rare, always naming the other is accurate, and yet of no use.
Metric settle_metric(const Labels& labels, Metric metric) {
  constexpr int64_t kCommonPerRare = 3;
  if (metric != Metric::kAuto) return metric;
  if (labels.ranked) return Metric::kRocAuc;
  if (labels.multi_label) return Metric::kMicroF1;
  std::vector<int64_t> sizes = class_sizes(labels);
  std::erase(sizes, 0);
  std::ranges::sort(sizes);
  return sizes.size() == 2 && kCommonPerRare * sizes[0] < sizes[1] ? Metric::kRocAuc
                                                                   : Metric::kAccuracy;
}

// Of the nodes in `split`, or of the graph that takes its place.
template <typename Data>
bool has_one_class(const Data& data, const std::vector<NodeId>& split, const Data* separate) {
  if (separate != nullptr) return !labels_differ(separate->labels, scored_nodes(*separate));
  return !split.empty() && !labels_differ(data.labels, split);
}

template <typename Data>
void check_validation(const Data& data, const TrainOptions& options) {
  const bool validates = options.eval_every > 0 && (data.val_data || !data.splits.val.empty());
  if (!validates && (options.lr_patience != 0 || options.early_stop != 0))
    options.reporter.notice("nothing is validated, so lr-patience and early-stop have no effect");
  if (options.eval_every == 0 || settle_metric(data.labels, options.metric) != Metric::kRocAuc)
    return;
  if (has_one_class(data, data.splits.val, data.val_data.get())) {
    throw InputError(
        "{}ROC AUC needs validation nodes of two classes; put some of each in that split. On "
        "one class, any other --metric is perfect for a model that always predicts it",
        options.metric == Metric::kAuto
            ? fmt::format("{} has a rare class, so it is scored by ROC AUC, but ", data.name)
            : "");
  }
  if (has_one_class(data, data.splits.test, data.test_data.get()))
    options.reporter.notice("the test nodes are all of one class, so there is no test ROC AUC");
}

int64_t dense_width(const Dataset& data) { return data.features.width; }
int64_t dense_width(const GraphSource& source) { return source.feature_width; }

template <typename Data>
void check_suit(const Data& data, const TrainOptions& options) {
  const std::vector<double>& weights = options.class_weights;
  if (!weights.empty() && std::ssize(weights) != data.labels.num_classes) {
    throw InputError("class-weights has {} values, but the data has {} classes", weights.size(),
                     data.labels.num_classes);
  }
  if (options.precision != Precision::kFp32 && !options.accelerator) {
    throw InputError("precision must be fp32 on the CPU; the others are for a GPU");
  }
  const EmbeddingOptions& table = options.embedding;
  if ((table.lr || table.dim != EmbeddingOptions().dim) && dense_width(data) > 0 &&
      data.id_features.width == 0) {
    options.reporter.notice(
        "embedding-dim and embedding-lr have no effect: a graph with features learns a table only "
        "for id-features");
  }
  check_validation(data, options);

  const HistoryOptions& history = options.history;
  if (history.place == Place::kDevice && (history.pool_size != 0 || history.buffer_size != 0)) {
    options.reporter.notice("histories on the device use no pool; set history to ram to have one");
  }
}

}  // namespace

void check_options_suit(const Dataset& data, const TrainOptions& options) {
  check_suit(data, options);
}
void check_options_suit(const GraphSource& data, const TrainOptions& options) {
  check_suit(data, options);
}

Metric metric_for(const Dataset& data, const TrainOptions& options) {
  return settle_metric(data.labels, options.metric);
}
Metric metric_for(const GraphSource& data, const TrainOptions& options) {
  return settle_metric(data.labels, options.metric);
}

}  // namespace hindsight
