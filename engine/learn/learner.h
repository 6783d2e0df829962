#pragma once

#include <torch/optim/optimizer.h>

#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/ranks/replicas.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/probes/staleness.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/engine/learn/weight_average.h>

namespace hindsight {

/// The inside of an epoch. On an accelerator it reads nothing back before the epoch's end.
class TrainingSteps {
 public:
  TrainingSteps(ScalableGNN& model, const TrainOptions& options, const Loss& loss)
      : model_(&model), options_(&options), loss_(&loss) {}

  struct Epoch {
    int64_t number = 0;
    int64_t steps = 0;  ///< It ends after so many batches.
    BatchRange batches;
    torch::optim::Optimizer* optimizer = nullptr;
    TableOptimizer* table = nullptr;  ///< If the graph has one.
    WeightAverage* average = nullptr;
    StalenessMonitor* staleness = nullptr;  ///< If the batches pull.
    Replicas* replicas = nullptr;           ///< Across ranks.
    torch::Tensor class_weights;            ///< There too; see weights_in_mean.
  };
  /// Returns the mean loss over the training nodes. Throws Error if it is not finite.
  double run(Epoch epoch) const;

  /// The batch's loss, or an undefined tensor if it has nothing to learn. It pushes either way.
  torch::Tensor forward(Batch& batch) const;
  void backward(const torch::Tensor& loss, Batch& batch) const;

 private:
  void begin_on_all_ranks(Batch& batch, const Epoch& epoch) const;
  void backward_on_all_ranks(const torch::Tensor& loss, Batch& batch, Replicas& replicas) const;
  void update(const torch::Tensor& loss, Batch& batch, const Epoch& epoch) const;

  ScalableGNN* model_;
  const TrainOptions* options_;
  const Loss* loss_;
};

}  // namespace hindsight
