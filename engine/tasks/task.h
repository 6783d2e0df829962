#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <hindsight/engine/storage/workload.h>
#include <hindsight/engine/train_result.h>

namespace hindsight {

class CsvNames;
struct Batch;
struct BatchNodes;
struct ClusteredGraph;

/// The loss of one run, on its device.
struct Objective {
  /// The mean loss of a batch with training nodes, from the model's result for its own nodes.
  std::function<at::Tensor(const at::Tensor& output, const Batch& batch)> loss;
  /// The batch's weight in that mean, by which ranks join their losses. It may wait for the device.
  std::function<double(const Batch& batch)> weight;
};

/// Scores one pass over a graph, a batch at a time.
class Scorer {
 public:
  virtual ~Scorer() = default;
  /// `output` is the model's result for the batch's own nodes.
  virtual void add(const Batch& batch, const at::Tensor& output) = 0;
  /// Ranks call it together, and each gets the scores of all.
  virtual SplitScores finish() = 0;
};

/// How good a validation result is: higher is better.
struct Merit {
  double value = 0;      ///< Drives the schedule, and chooses the best epoch.
  double tie_break = 0;  ///< Chooses between epochs of equal value.
};

/// What a model is trained to do. Nothing else in the engine knows what its outputs mean. To add
/// a task, implement this in a file of its own, and choose it in make_task.
class Task {
 public:
  virtual ~Task() = default;

  /// The width of the model's result.
  virtual int64_t outputs() const = 0;
  virtual TaskSize size(const TrainOptions& options) const = 0;

  /// Throws InputError if there is nothing to learn from `source`.
  virtual void require_trainable(const GraphSource& source) const = 0;
  /// `options` with a metric. Throws InputError for options that cannot work on `source`.
  virtual TrainOptions with_defaults(TrainOptions options, const GraphSource& source) const = 0;
  /// The nodes to score in a separate graph. Throws InputError if its labels do not fit.
  virtual std::vector<NodeId> scored_nodes(const GraphSource& other) const = 0;

  /// The nodes that an epoch's batches must cover, and those that evaluation must. Both rise.
  virtual const std::vector<NodeId>& training_seeds(const ClusteredGraph& graph) const = 0;
  virtual std::vector<NodeId> evaluation_seeds(const ClusteredGraph& graph) const = 0;
  /// A number for each node, of which balanced batches get like shares. It may be empty.
  virtual std::span<const int32_t> strata(const ClusteredGraph& graph) const = 0;
  /// Batch::train_labels, on the CPU, for these `rows` of a batch's own nodes.
  virtual at::Tensor targets(const ClusteredGraph& graph, const BatchNodes& nodes,
                             std::span<const int64_t> rows) const = 0;

  // The graph must outlive what these two return.
  virtual Objective objective(const ClusteredGraph& graph, const TrainOptions& options) const = 0;
  virtual std::unique_ptr<Scorer> scorer(const ClusteredGraph& graph, Metric metric) const = 0;
  /// Empty if `scores` lack the metric.
  virtual std::optional<Merit> merit(const Scores& scores, Metric metric) const = 0;

  /// The columns that follow a node's id in a CSV file of predictions, and one node's cells.
  virtual std::string prediction_header() const = 0;
  virtual std::string prediction_cells(std::span<const float> output, CsvNames& csv) const = 0;
};

/// Gives each node one class, or with `labels.multi_label` any number of them.
std::shared_ptr<const Task> classification(const Labels& labels);

/// The task that these labels call for. It keeps none of their values.
std::shared_ptr<const Task> make_task(const Labels& labels);

/// The graph's own task, or else that of its labels.
std::shared_ptr<const Task> task_of(const ClusteredGraph& graph);

}  // namespace hindsight
