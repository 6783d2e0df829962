#pragma once

#include <algorithm>
#include <functional>

#include <hindsight/engine/learn/recorded_steps.h>
#include <hindsight/engine/learn/training_state.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/ranks/replicas.h>
#include <hindsight/engine/tasks/task.h>

namespace hindsight {

/// The batch's loss, or an undefined tensor if it has nothing to learn. It pushes either way.
torch::Tensor batch_loss(ScalableGNN& model, const Objective& objective,
                         const TrainOptions& options, Batch& batch);

/// The backward pass, in the options' precision.
void differentiate(const torch::Tensor& loss, const TrainOptions& options);

/// How many of so many `batches` an epoch takes.
inline int64_t steps_in_epoch(const TrainOptions& options, int64_t batches) {
  return options.max_steps > 0 ? std::min(batches, options.max_steps) : batches;
}

/// Takes a step on each batch that a method hands it. On an accelerator it reads nothing back
/// before the epoch's end. Its arguments must outlive it.
class Learner {
 public:
  Learner(ScalableGNN& model, const Objective& objective, const TrainOptions& options,
          const TrainingState& state)
      : model_(&model),
        objective_(&objective),
        options_(&options),
        state_(&state),
        replicas_(model, options.ranks),
        recorded_(model, options) {}

  using AfterStep = std::function<void(const Batch& batch, bool changed_weights)>;
  /// Learns from the first `steps` of `batches`, and returns the mean loss over their training
  /// nodes. Throws Error if that is not finite.
  double run_epoch(int64_t epoch, int64_t steps, BatchRange batches,
                   const AfterStep& after_step = {});

 private:
  bool learns_from(const torch::Tensor& loss);
  void take_gradients(const torch::Tensor& loss, Batch& batch);
  void update(Batch& batch);

  ScalableGNN* model_;
  const Objective* objective_;
  const TrainOptions* options_;
  const TrainingState* state_;
  Replicas replicas_;
  RecordedSteps recorded_;
};

}  // namespace hindsight
