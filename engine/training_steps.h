#pragma once

#include <torch/optim/optimizer.h>

#include <hindsight/engine/embedding_table.h>
#include <hindsight/engine/scalable_gnn.h>
#include <hindsight/engine/train_options.h>

namespace hindsight {

/// The inside of an epoch. On an accelerator it reads nothing back before the epoch's end.
class TrainingSteps {
 public:
  TrainingSteps(ScalableGNN& model, const TrainOptions& options, const Loss& loss)
      : model_(&model), options_(&options), loss_(&loss) {}

  /// Returns the mean loss over the training nodes. Throws Error if it is not finite. `table`
  /// is null unless the loader has one.
  double run_epoch(const SubgraphLoader& loader, int64_t epoch, torch::optim::Optimizer& optimizer,
                   TableOptimizer* table) const;

  /// The batch's loss, or an undefined tensor if it has no training node. It pushes either way.
  torch::Tensor forward(Batch& batch) const;
  void backward(const torch::Tensor& loss) const;

 private:
  ScalableGNN* model_;
  const TrainOptions* options_;
  const Loss* loss_;
};

}  // namespace hindsight
