#include <algorithm>

#include <torch/csrc/autograd/variable.h>

#include <hindsight/engine/learn/recorded_steps.h>
#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/model/layer_runner.h>

namespace hindsight {
namespace {

// The driver keeps some memory for each, of which no allocator knows.
constexpr size_t kMostRecordings = 1024;

bool has_hooks(const torch::Tensor& weight) {
  namespace autograd = torch::autograd::impl;
  return weight.requires_grad() &&
         (!autograd::hooks(weight).empty() || autograd::post_acc_grad_hooks(weight) != nullptr);
}

// A result that somebody has kept ties the weight's gradient to the stream that computed it.
bool is_in_a_live_graph(const torch::Tensor& weight) {
  return weight.requires_grad() && torch::autograd::impl::try_get_grad_accumulator(weight);
}

}  // namespace

// A user's loss and hooks may do anything on the host, and so do the transfers of histories.
// cuSPARSE keeps a workspace for each stream, which a recording's memory would not outlive.
RecordedSteps::Reliance RecordedSteps::current_reliance() const {
  const TrainOptions& options = *options_;
  const LayerRunner runner(*model_);
  if (!options.accelerator || !options.replay_steps || options.profile || !runner.may_replay() ||
      options.loss || options.gpu_aggregation != GpuAggregation::kOwn ||
      std::ranges::any_of(weights_, has_hooks))
    return {};
  Reliance now{.histories = runner.attached_histories()};
  now.allowed = !now.histories || now.histories->place() == Place::kDevice ||
                model_->history_widths().empty();
  for (const std::vector<torch::Tensor>& tensors : {weights_, model_->buffers()}) {
    for (const torch::Tensor& tensor : tensors) {
      if (tensor.defined()) now.tensors.emplace_back(tensor.data_ptr(), tensor.requires_grad());
    }
  }
  return now;
}

void RecordedSteps::forget() {
  by_batch_.clear();
  recorder_.reset();
}

void RecordedSteps::begin_epoch() {
  weights_ = model_->parameters();
  Reliance now = current_reliance();
  if (now != reliance_ || draws_repeat_) forget();
  reliance_ = std::move(now);
  has_room_ = true;
}

// Recordings have memory of their own, as much again as a step takes.
bool RecordedSteps::can_record() {
  const Accelerator& accelerator = *options_->accelerator;
  has_room_ = has_room_ && by_batch_.size() <= kMostRecordings &&
              accelerator.free_bytes() > accelerator.peak_bytes();
  return has_room_ && std::ranges::none_of(weights_, is_in_a_live_graph);
}

torch::Tensor RecordedSteps::run(Batch& batch, const std::function<torch::Tensor()>& step) {
  const std::optional<ResidentStep>& resident = batch.transit->resident;
  if (!resident || !reliance_.allowed || draws_repeat_ || batch.num_train() == 0) return step();
  // The first step on a batch sorts its edges and the like, which a replay need not do again.
  const auto [place, first] = by_batch_.try_emplace(resident->batch);
  Recorded& recorded = place->second;
  if (first || (!recorded.replay && !can_record())) return step();

  if (!keys_)
    keys_ = std::make_unique<device::StepKeys>(model_->num_layers(), batch.graph.device());
  keys_->begin_step(resident->key);
  if (!recorded.replay) return record(batch, step, recorded);
  recorded.replay();
  for (size_t i = 0; i < weights_.size(); ++i) weights_[i].mutable_grad() = recorded.gradients[i];
  return recorded.loss;
}

torch::Tensor RecordedSteps::record(Batch& batch, const std::function<torch::Tensor()>& step,
                                    Recorded& into) {
  if (!recorder_) recorder_ = options_->accelerator->make_recorder();
  const device::StepKeys::Recording keys(*keys_);
  into.targets = {batch.train_rows, batch.train_labels};
  into.replay = recorder_->record([&] { into.loss = step().detach(); });
  for (const torch::Tensor& weight : weights_) into.gradients.push_back(weight.grad());
  draws_repeat_ = !keys.complete();
  return into.loss;
}

}  // namespace hindsight
