#pragma once

#include <map>
#include <memory>
#include <string>

#include <torch/nn/module.h>
#include <torch/optim/optimizer.h>

#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/embeddings/embedding_state.h>
#include <hindsight/engine/learn/schedule.h>
#include <hindsight/engine/learn/weight_average.h>
#include <hindsight/engine/tasks/task.h>

namespace hindsight {

/// All that a run carries from one epoch to the next, apart from the histories. No generator is
/// among it, because every draw is keyed by the seed and the epoch.
class TrainingState {
 public:
  /// `embedding` may be null.
  TrainingState(torch::nn::Module& model, const std::shared_ptr<LearnedVectors>& embedding,
                const Task& task, const TrainOptions& options);

  int64_t epochs_done() const { return std::ssize(result_.epochs); }
  bool finished() const { return epochs_done() >= options_->epochs || schedule_.should_stop(); }

  /// The next epoch's report as far as it is known, with the optimiser set to its rate.
  EpochReport begin_epoch();
  torch::optim::Optimizer& optimizer() const { return *optimizer_; }
  /// Null without learned vectors.
  EmbeddingState* embedding() const { return embedding_.get(); }
  /// Null unless weights are averaged.
  WeightAverage* average() const { return average_.get(); }
  void end_epoch(EpochReport report);
  /// Gives the model and the learned vectors the best epoch's weights.
  TrainResult finish();

  /// It refers to the tensors, so write it before the next step.
  Checkpoint checkpoint(TrainedGraph graph) const;
  /// Throws InputError if `checkpoint` is of another model or optimiser.
  void restore(const OpenCheckpoint& found);

 private:
  std::map<std::string, torch::Tensor> means() const;
  bool record(EpochReport report);

  torch::nn::Module* model_;
  const Task* task_;
  const TrainOptions* options_;
  std::unique_ptr<torch::optim::Optimizer> optimizer_;
  std::unique_ptr<EmbeddingState> embedding_;
  std::unique_ptr<WeightAverage> average_;
  Schedule schedule_;
  TrainResult result_;
  Merit best_merit_;
  std::map<std::string, torch::Tensor> best_;  // Empty until an epoch is validated.
};

/// Gives `model` the checkpoint's best validated weights, or its last epoch's if none were.
void load_best_weights(torch::nn::Module& model, const Checkpoint& checkpoint);

}  // namespace hindsight
