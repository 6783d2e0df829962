#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include <hindsight/engine/graph/batch_transit.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/kernels/device/step_keys.h>
#include <hindsight/runtime/accelerator.h>

namespace hindsight {

/// Spares the host the forward and backward pass of a batch that comes again: an accelerator
/// records their kernels once, and replays them with one launch. The results are the same, bit for
/// bit. Its arguments must outlive it.
class RecordedSteps {
 public:
  RecordedSteps(ScalableGNN& model, const TrainOptions& options)
      : model_(&model), options_(&options) {}

  /// Forgets all recordings if a callback has changed what they rely on.
  void begin_epoch();

  /// Does what `step` does, which returns the batch's loss and leaves the weights' gradients. All
  /// of them are valid only until the next call.
  torch::Tensor run(Batch& batch, const std::function<torch::Tensor()>& step);

 private:
  // What recorded kernels point to, or would have run differently for.
  struct Reliance {
    std::vector<std::pair<const void*, bool>> tensors;  // With whether each is learned.
    std::shared_ptr<const HistorySet> histories;
    bool allowed = false;

    bool operator==(const Reliance&) const = default;
  };

  struct Recorded {
    Recorder::Replay replay;
    std::vector<torch::Tensor> targets;  // The kernels read them.
    torch::Tensor loss;
    std::vector<torch::Tensor> gradients;
  };

  Reliance current_reliance() const;
  bool can_record();
  torch::Tensor record(Batch& batch, const std::function<torch::Tensor()>& step, Recorded& into);
  void forget();

  ScalableGNN* model_;
  const TrainOptions* options_;
  Reliance reliance_;
  bool has_room_ = true;       // Asking takes time, so a refusal holds for the epoch.
  bool draws_repeat_ = false;  // Whether the model has drawn with a key that no replay renews.
  std::vector<torch::Tensor> weights_;
  std::unique_ptr<device::StepKeys> keys_;
  std::unique_ptr<Recorder> recorder_;
  std::map<std::shared_ptr<const void>, Recorded> by_batch_;
};

}  // namespace hindsight
