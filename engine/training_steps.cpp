#include <algorithm>
#include <cmath>

#include <torch/utils.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/evaluation.h>
#include <hindsight/engine/running_statistics.h>
#include <hindsight/engine/training_steps.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/precision_scope.h>
#include <hindsight/runtime/gpu.h>

namespace hindsight {
namespace {

// LibTorch's clip_grad_norm_ reads the norm back, which would stall a GPU at every step.
void clip_gradients(const torch::nn::Module& model, const Batch& batch, double largest_norm) {
  std::vector<torch::Tensor> weights = model.parameters();
  if (batch.learned.values.defined()) weights.push_back(batch.learned.values);
  std::vector<torch::Tensor> gradients;
  for (const torch::Tensor& weight : weights) {
    if (weight.grad().defined()) gradients.push_back(weight.grad());
  }
  if (gradients.empty()) return;
  const torch::Tensor norm = at::stack(at::_foreach_norm(gradients)).norm();
  at::_foreach_mul_(gradients, (largest_norm / (norm + 1e-6)).clamp_max(1));
}

void require_finite(double loss, std::string_view when) {
  if (std::isfinite(loss)) return;
  throw Error("the loss became {} in {}; lower lr, set clip, or scale the features", loss, when);
}

}  // namespace

double TrainingSteps::run(Epoch epoch) const {
  // For models that draw from LibTorch's own generator.
  torch::manual_seed(RandomKey(options_->seed).with("libtorch").with(epoch.number).bits());
  model_->train();
  const std::string task = fmt::format("epoch {}", epoch.number);
  const torch::Tensor total = at::zeros(
      {},
      at::TensorOptions(at::kDouble).device(device::tensor_device(options_->accelerator.get())));
  if (epoch.staleness != nullptr) epoch.staleness->begin_epoch(epoch.number, epoch.steps);
  int64_t steps = 0;
  int64_t trained = 0;
  for (Batch& batch : epoch.batches) {
    ++steps;
    const torch::Tensor loss = forward(batch);
    if (loss.defined()) {
      // Where looking is free, a bad loss is caught before it can reach the weights.
      if (!options_->accelerator)
        require_finite(loss.item<double>(), fmt::format("{}, batch {}", task, steps));
      total.add_(loss.detach(), batch.num_train());
      trained += batch.num_train();
      epoch.optimizer->zero_grad();
      backward(loss, batch);
      const TraceRange trace("optimizer");
      if (options_->clip > 0) clip_gradients(*model_, batch, options_->clip);
      epoch.optimizer->step();
      if (epoch.average != nullptr) epoch.average->add_step();
      if (epoch.table != nullptr) epoch.table->step(batch);
    }
    if (epoch.staleness != nullptr) epoch.staleness->after_step(batch, loss.defined());
    options_->reporter.progress(task, steps, epoch.steps);
    if (steps == epoch.steps) break;
  }
  model_->synchronize();
  const double mean = total.item<double>() / static_cast<double>(std::max<int64_t>(trained, 1));
  require_finite(mean, task);
  return mean;
}

torch::Tensor TrainingSteps::forward(Batch& batch) const {
  const TraceRange trace("forward");
  const PrecisionScope precision(options_->precision, batch.graph.device());
  if (batch.num_train() == 0 && options_->history.gradients == true) {
    // Its rows may still be owed gradients.
    const torch::Tensor scores = model_->forward(batch);
    const torch::Tensor owed = batch.state.with_added_losses(scores.new_zeros({}, at::kFloat));
    return owed.requires_grad() ? owed : torch::Tensor();
  }
  if (batch.num_train() == 0) {
    // Nothing to learn from, but other batches read this one's histories.
    const torch::NoGradGuard no_gradients;
    const KeepRunningStatistics unchanged(*model_);
    model_->forward(batch);
    return {};
  }
  torch::Tensor scores = widened(model_->forward(batch));
  check_scores(*model_, scores, batch);
  if (batch.num_train() < scores.size(0)) scores = scores.index_select(0, batch.train_rows);
  const torch::Tensor loss = (*loss_)(scores, batch.train_labels);
  if (!loss.defined() || loss.numel() != 1) {
    throw InputError("the loss must return a scalar, got {}", describe(loss));
  }
  return batch.state.with_added_losses(loss.reshape({}));
}

void TrainingSteps::backward(const torch::Tensor& loss, Batch& batch) const {
  const TraceRange trace("backward");
  // Under bf16, each gradient already has the type that its forward operation had.
  const bool tf32 = options_->precision == Precision::kTf32;
  const PrecisionScope precision(tf32 ? Precision::kTf32 : Precision::kFp32, loss.device());
  loss.backward();
  model_->push_gradients(batch);
}

}  // namespace hindsight
