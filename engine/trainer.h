#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/predictor.h>
#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/engine/train_result.h>
#include <hindsight/io/dataset.h>
#include <hindsight/io/stored/graph_source.h>
#include <hindsight/partition/partition.h>

namespace hindsight {

/// The width to build a model with: the features, and then a learned vector for each id feature.
/// In a graph with neither, each node has one learned vector.
int64_t input_width(const Dataset& data, const TrainOptions& options = {});
int64_t input_width(const GraphSource& source, const TrainOptions& options = {});

/// What a Trainer would choose and need.
RunPlan plan_run(ScalableGNN& model, const GraphSource& source, const TrainOptions& options,
                 Forecast kind = Forecast::kMeasured);

/// Trains a model to classify nodes. The same data, options, initial weights and thread count give
/// the same numbers, bit for bit, on the CPU. So do equally many ranks; see TrainOptions::ranks.
class Trainer {
 public:
  /// Checks the options, makes the plan, partitions the graph and attaches histories to the model.
  /// A graph that fits the options' memory is prepared in RAM. Any other is stored on disk in
  /// cluster order, once, and gives the same numbers.
  Trainer(std::shared_ptr<ScalableGNN> model, GraphSource source, TrainOptions options = {});
  /// The same as for `as_source(data)`. Move `data` in to spare a copy of it.
  Trainer(std::shared_ptr<ScalableGNN> model, Dataset data, TrainOptions options = {});
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Trains, and leaves the model and any learned vectors with the weights of the best epoch.
  TrainResult fit();

  /// Class scores (logits) with a row per node in the user's order: of the training graph, or of
  /// another one, which needs no labels. Each rank works through another graph on its own, but
  /// with learned vectors all must pass the same one together. The same goes for `score`.
  torch::Tensor predict();
  torch::Tensor predict(Dataset other);
  /// Scores the model on every labelled node of another graph.
  Scores score(Dataset other);

  /// For each layer, an estimate of how much it can magnify an error in its input rows: the
  /// spectral norm of its Jacobian on a few nodes. A first layer on sparse features has none.
  std::vector<std::optional<double>> lipschitz_estimates();

  const RunPlan& plan() const;
  /// The options with every automatic choice filled in.
  const TrainOptions& options() const { return plan().options; }
  /// What it trains on, as in "training sage on ...". Ranks call it together.
  std::string describe() const;
  const PartitionStats& partition() const;
  /// The learned vectors, or null if the data needs none.
  std::shared_ptr<EmbeddingTable> table() const;

 private:
  struct Run;
  std::unique_ptr<Run> run_;
};

}  // namespace hindsight
