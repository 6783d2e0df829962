#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/engine/option_checks.h>
#include <hindsight/io/splits.h>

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

template <typename Data>
bool validates_two_classes(const Data& data) {
  return data.val_data ? labels_differ(data.val_data->labels, scored_nodes(*data.val_data))
                       : labels_differ(data.labels, data.splits.val);
}

// Where one of two classes is rare, always naming the other is accurate, and yet of no use.
template <typename Data>
Metric settle_metric(const Data& data, Metric metric) {
  constexpr int64_t kCommonPerRare = 3;
  const Labels& labels = data.labels;
  if (metric != Metric::kAuto) return metric;
  if (labels.multi_label) return Metric::kMicroF1;
  if (labels.num_classes != 2 || !validates_two_classes(data)) return Metric::kAccuracy;
  const int64_t ones = std::ranges::count(labels.values, 1);
  const int64_t zeros = std::ranges::count(labels.values, 0);
  return kCommonPerRare * std::min(zeros, ones) < std::max(zeros, ones) ? Metric::kRocAuc
                                                                        : Metric::kAccuracy;
}

template <typename Data>
void check_validation(const Data& data, const TrainOptions& options) {
  if (options.eval_every == 0 || (!data.val_data && data.splits.val.empty())) {
    if (options.lr_patience == 0 && options.early_stop == 0) return;
    options.reporter.notice("nothing is validated, so lr-patience and early-stop have no effect");
  } else if (options.metric == Metric::kRocAuc && !validates_two_classes(data)) {
    throw InputError("ROC AUC needs validation nodes of two classes; choose another metric");
  }
}

bool has_sparse_features(const Dataset& data) { return data.features.sparse(); }
bool has_sparse_features(const GraphSource& source) { return source.feature_entries.has_value(); }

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
  if (options.standardize_features == true && has_sparse_features(data)) {
    throw InputError(
        "standardize-features would make the sparse features of {} dense; leave it out, or use "
        "normalize-features",
        data.name);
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
  return settle_metric(data, options.metric);
}
Metric metric_for(const GraphSource& data, const TrainOptions& options) {
  return settle_metric(data, options.metric);
}

}  // namespace hindsight
