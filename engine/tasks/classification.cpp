#include <algorithm>
#include <array>
#include <cmath>

#include <ATen/ATen.h>
#include <ATen/ops/cat.h>
#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/engine/graph/batch.h>
#include <hindsight/engine/graph/graph_wiring.h>
#include <hindsight/engine/tasks/class_scores.h>
#include <hindsight/engine/tasks/task.h>
#include <hindsight/io/labels/splits.h>
#include <hindsight/io/text/csv_names.h>
#include <hindsight/kernels/device/classes.h>
#include <hindsight/kernels/device/launch.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/front.h>

namespace hindsight {

namespace {

// For each class, the share of training nodes that do not have it.
std::vector<double> balancing_weights(const ClusteredGraph& graph) {
  const Labels& labels = graph.labels;
  std::vector<double> weights(labels.num_classes);
  for (const NodeId node : graph.splits.train) {
    for (int64_t c = 0; c < labels.width(); ++c) {
      const int32_t value = labels.values[(node * labels.width()) + c];
      weights[labels.multi_label ? c : value] += labels.multi_label ? value : 1;
    }
  }
  for (double& weight : weights)
    weight = 1 - (weight / static_cast<double>(graph.splits.train.size()));
  return weights;
}

at::Tensor weighted_cross_entropy(const at::Tensor& scores, const at::Tensor& labels,
                                  const at::Tensor& weights) {
  // Clamped, because every label of a batch may have weight zero.
  const at::Tensor total = weights.index_select(0, labels).sum().clamp_min(1e-30);
  return at::cross_entropy_loss(scores, labels, weights, at::Reduction::Sum) / total;
}

at::Tensor class_weights_of(const TrainOptions& options, const ClusteredGraph& graph) {
  const std::vector<double> values =
      options.balance_classes ? balancing_weights(graph) : options.class_weights;
  if (values.empty()) return {};
  return at::tensor(values).to(device::tensor_device(options.accelerator.get()), at::kFloat);
}

// Cross-entropy, which for multi-label data is binary.
Loss cross_entropy(bool multi_label, bool balanced, const at::Tensor& weights) {
  return [=](const at::Tensor& scores, const at::Tensor& labels) {
    if (multi_label) {
      // Each class is a two-way problem of its own, whose other side has the remaining weight.
      return at::binary_cross_entropy_with_logits(
          scores, labels, balanced ? at::where(labels > 0, weights, 1 - weights) : weights);
    }
    return weights.defined() ? weighted_cross_entropy(scores, labels, weights)
                             : at::cross_entropy_loss(scores, labels);
  };
}

template <typename T>
at::Tensor labels_of(const Labels& labels, const BatchNodes& nodes, std::span<const int64_t> rows) {
  const int64_t width = labels.width();
  at::Tensor result = at::empty({std::ssize(rows), width}, c10::CppTypeToScalarType<T>::value);
  T* next = result.data_ptr<T>();
  for (const int64_t row : rows) {
    for (int64_t c = 0; c < width; ++c)
      *next++ = static_cast<T>(labels.values[(nodes.own[row] * width) + c]);
  }
  return result;
}

void check_scores(const at::Tensor& output, const Batch& batch, int64_t classes) {
  check_tensor("the last layer", "the result, a score per own node and class,", output,
               {batch.graph.num_own(), classes});
}

class ClassScorer final : public Scorer {
 public:
  ClassScorer(const ClusteredGraph& graph, int64_t classes, Metric metric)
      : graph_(&graph),
        classes_(classes),
        tallies_(3, ClassTally(classes, graph.labels.multi_label, metric == Metric::kRocAuc)) {}

  void add(const Batch& batch, const at::Tensor& output) override {
    check_scores(output, batch, classes_);
    if (output.is_cpu()) {
      count(*batch.nodes, output.contiguous());
      return;
    }
    // A model may reuse what it has returned.
    const bool only_best =
        tallies_[0].takes_best_class() && classes_ <= device::kMostClassesForOneThread;
    waiting_.push_back(only_best ? device::best_classes(output) : output.detach().clone());
    waiting_nodes_.push_back(batch.nodes);
    waiting_bytes_ +=
        static_cast<int64_t>(waiting_.back().nbytes()) + (4 * std::ssize(batch.nodes->halo));
    if (waiting_bytes_ >= kMostWaitingBytes) read_back();
  }

  SplitScores finish() override {
    read_back();
    for (ClassTally& tally : tallies_) tally.merge(ranks_of(*graph_));
    return {tallies_[0].finish(), tallies_[1].finish(), tallies_[2].finish()};
  }

 private:
  // Reading a batch's scores would stall an accelerator, so those of several wait there.
  static constexpr int64_t kMostWaitingBytes = 8 << 20;

  void read_back() {
    if (waiting_.empty()) return;
    const at::Tensor all = at::cat(std::exchange(waiting_, {})).cpu();
    int64_t first = 0;
    for (const auto& nodes : std::exchange(waiting_nodes_, {})) {
      count(*nodes, all.narrow(0, first, std::ssize(nodes->own)));
      first += std::ssize(nodes->own);
    }
    waiting_bytes_ = 0;
  }

  // `scores` are a row for each node, or only its best class.
  void count(const BatchNodes& nodes, const at::Tensor& scores) {
    const auto* best = scores.dim() == 1 ? scores.const_data_ptr<int32_t>() : nullptr;
    const cpu::ConstMatrix logits = matrix_of(best == nullptr ? scores : at::Tensor());
    const Labels& labels = graph_->labels;
    const std::array splits{&graph_->splits.train, &graph_->splits.val, &graph_->splits.test};
    parallel_for(std::ssize(splits), 1, [&](int64_t split, int64_t) {
      // A local, since neighbouring tallies share a cache line.
      ClassTally tally = std::move(tallies_[split]);
      for (const int64_t row : rows_among(*splits.at(split), nodes.ranges)) {
        if (best != nullptr) {
          tally.add_best(best[row], labels.values[nodes.own[row]]);
          continue;
        }
        tally.add(
            std::span(logits.row(row), logits.cols),
            std::span(labels.values).subspan(nodes.own[row] * labels.width(), labels.width()));
      }
      tallies_[split] = std::move(tally);
    });
  }

  const ClusteredGraph* graph_;
  int64_t classes_;
  std::vector<ClassTally> tallies_;
  std::vector<at::Tensor> waiting_;
  std::vector<std::shared_ptr<const BatchNodes>> waiting_nodes_;
  int64_t waiting_bytes_ = 0;
};

class Classification final : public Task {
 public:
  explicit Classification(const Labels& labels)
      : classes_{.num_classes = labels.num_classes,
                 .multi_label = labels.multi_label,
                 .names = labels.names} {}

  int64_t outputs() const override { return classes_.num_classes; }

  TaskSize size(const TrainOptions& options) const override {
    return {outputs(), outputs(), options.metric == Metric::kRocAuc ? 16 * outputs() : 0};
  }

  void require_trainable(const GraphSource& source) const override {
    if (!source.splits.train.empty()) return;
    throw InputError(
        "{} has no labelled training nodes; give it labels (y.npy, or for tables "
        "--label-column or --labels) and a training split",
        source.name);
  }

  TrainOptions with_defaults(TrainOptions options, const GraphSource& source) const override {
    const std::vector<double>& weights = options.class_weights;
    if (!weights.empty() && std::ssize(weights) != outputs()) {
      throw InputError("class-weights has {} values, but the data has {} classes", weights.size(),
                       outputs());
    }
    options.metric = class_metric(source, options);
    return options;
  }

  std::vector<NodeId> scored_nodes(const GraphSource& other) const override {
    const Labels& labels = other.labels;
    // With one class for each node, the other graph may lack the last classes.
    const bool fit = labels.multi_label == classes_.multi_label &&
                     labels.width() == classes_.width() && labels.num_classes <= outputs();
    if (fit || labels.values.empty()) return labeled_nodes(labels);
    throw InputError("the labels of {} do not fit the {} classes that the model was trained on",
                     other.name, outputs());
  }

  const std::vector<NodeId>& training_seeds(const ClusteredGraph& graph) const override {
    return graph.splits.train;
  }

  std::vector<NodeId> evaluation_seeds(const ClusteredGraph& graph) const override {
    std::vector<NodeId> all = graph.splits.train;
    for (const auto* split : {&graph.splits.val, &graph.splits.test})
      all.insert(all.end(), split->begin(), split->end());
    std::ranges::sort(all);
    all.erase(std::ranges::unique(all).begin(), all.end());
    return all;
  }

  std::span<const int32_t> strata(const ClusteredGraph& graph) const override {
    return classes_.multi_label ? std::span<const int32_t>() : graph.labels.values;
  }

  at::Tensor targets(const ClusteredGraph& graph, const BatchNodes& nodes,
                     std::span<const int64_t> rows) const override {
    return graph.labels.multi_label ? labels_of<float>(graph.labels, nodes, rows)
                                    : labels_of<int64_t>(graph.labels, nodes, rows).squeeze(1);
  }

  Objective objective(const ClusteredGraph& graph, const TrainOptions& options) const override {
    const at::Tensor weights = class_weights_of(options, graph);
    const Loss mean = options.loss
                          ? options.loss
                          : cross_entropy(classes_.multi_label, options.balance_classes, weights);
    const bool fusable = !options.loss && !classes_.multi_label && !weights.defined() &&
                         outputs() <= device::kMostClassesForOneThread;
    const auto loss = [mean, fusable, classes = outputs()](const at::Tensor& output,
                                                           const Batch& batch) {
      check_scores(output, batch, classes);
      if (fusable && device::applies("the loss", {output, batch.train_labels}))
        return device::cross_entropy(output, batch.train_rows, batch.train_labels);
      const bool all = batch.num_train() == output.size(0);
      return mean(all ? output : output.index_select(0, batch.train_rows), batch.train_labels);
    };
    // Binary cross-entropy divides by the number of nodes, whatever their weights.
    const auto weight = [in_mean =
                             classes_.multi_label ? at::Tensor() : weights](const Batch& batch) {
      if (!in_mean.defined() || batch.num_train() == 0)
        return static_cast<double>(batch.num_train());
      return in_mean.index_select(0, batch.train_labels).sum().item<double>();
    };
    return {loss, weight};
  }

  std::unique_ptr<Scorer> scorer(const ClusteredGraph& graph, Metric metric) const override {
    return std::make_unique<ClassScorer>(graph, outputs(), metric);
  }

  // A ranking can be perfect long before the predicted labels are right, so accuracy breaks ties.
  std::optional<Merit> merit(const Scores& scores, Metric metric) const override {
    const std::optional<double> value = scores.get(metric);
    if (!value) return std::nullopt;
    return Merit{*value, metric == Metric::kRocAuc ? scores.get(Metric::kAccuracy).value_or(0) : 0};
  }

  std::string prediction_header() const override { return "label,confidence"; }

  std::string prediction_cells(std::span<const float> logits, CsvNames& csv) const override {
    const auto [label, confidence] = classes_.multi_label ? all_labels(logits) : best_label(logits);
    return fmt::format("{},{:.6f}", csv.cell(label), confidence);
  }

 private:
  std::pair<std::string, double> best_label(std::span<const float> logits) const {
    const auto best = std::ranges::max_element(logits);
    double total = 0;
    for (const float logit : logits) total += std::exp(double{logit} - *best);
    return {name_of(best - logits.begin()), 1 / total};
  }

  // As sure as the least sure of its yes-or-no decisions.
  std::pair<std::string, double> all_labels(std::span<const float> logits) const {
    std::vector<std::string> names;
    double confidence = 1;
    for (int64_t label = 0; label < std::ssize(logits); ++label) {
      if (logits[label] > 0) names.push_back(name_of(label));
      confidence = std::min(confidence, 1 / (1 + std::exp(-std::abs(double{logits[label]}))));
    }
    return {fmt::to_string(fmt::join(names, ";")), confidence};
  }

  std::string name_of(int64_t label) const {
    return classes_.names.empty() ? std::to_string(label) : classes_.names.at(label);
  }

  Labels classes_;  // Without values.
};

}  // namespace

std::shared_ptr<const Task> classification(const Labels& labels) {
  return std::make_shared<const Classification>(labels);
}

}  // namespace hindsight
