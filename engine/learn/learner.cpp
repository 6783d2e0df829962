#include <algorithm>
#include <cmath>

#include <torch/utils.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/evaluation.h>
#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/learn/learner.h>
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
  std::vector<torch::Tensor> norms = at::_foreach_norm(gradients);
  if (batch.learned.values.defined() && batch.source->shard) {  // Each rank has other rows.
    norms.back().fill_(
        std::sqrt(batch.source->ranks().sum_of(norms.back().square().item<double>())));
  }
  at::_foreach_mul_(gradients, (largest_norm / (at::stack(norms).norm() + 1e-6)).clamp_max(1));
}

void differentiate(const torch::Tensor& loss, Precision asked) {
  const TraceRange trace("backward");
  // Under bf16, each gradient already has the type that its forward operation had.
  const PrecisionScope precision(asked == Precision::kTf32 ? asked : Precision::kFp32,
                                 loss.device());
  loss.backward();
}

// How much a batch's loss counts in the epoch's.
double nodes_in_loss(const Batch& batch, Replicas* replicas) {
  if (replicas == nullptr) return static_cast<double>(batch.num_train());
  return replicas->loss_share() * static_cast<double>(replicas->all_labeled());
}

void require_finite(double loss, std::string_view when) {
  if (std::isfinite(loss)) return;
  throw Error("the loss became {} in {}; lower lr, set clip, or scale the features", loss, when);
}

}  // namespace

double TrainingSteps::run(Epoch epoch) const {
  // For models that draw from LibTorch's own generator.
  const Ranks& ranks = options_->ranks;
  const RandomKey key = RandomKey(options_->seed).with("libtorch").with(epoch.number);
  torch::manual_seed((ranks.several() ? key.with(ranks.rank()) : key).bits());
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
    if (epoch.replicas != nullptr) begin_on_all_ranks(batch, epoch);
    const torch::Tensor loss = batch.empty() ? torch::Tensor() : forward(batch);
    if (loss.defined()) {
      // Where looking is free, a bad loss is caught before it can reach the weights.
      if (!options_->accelerator)
        require_finite(loss.item<double>(), fmt::format("{}, batch {}", task, steps));
      total.add_(loss.detach(), nodes_in_loss(batch, epoch.replicas));
      trained += batch.num_train();
    }
    const bool learns = epoch.replicas == nullptr ? loss.defined()
                                                  : epoch.replicas->all_labeled() > 0 ||
                                                        options_->history.gradients == true;
    if (learns) {
      update(loss, batch, epoch);
    } else if (epoch.replicas != nullptr) {
      epoch.replicas->restore_buffers();
    }
    if (epoch.staleness != nullptr) epoch.staleness->after_step(batch, learns);
    options_->reporter.progress(task, steps, epoch.steps);
    if (steps == epoch.steps) break;
  }
  model_->synchronize();
  trained = ranks.sum_of(trained);
  const double mean =
      ranks.sum_of(total.item<double>()) / static_cast<double>(std::max<int64_t>(trained, 1));
  require_finite(mean, task);
  return mean;
}

void TrainingSteps::begin_on_all_ranks(Batch& batch, const Epoch& epoch) const {
  auto weight = static_cast<double>(batch.num_train());
  if (epoch.class_weights.defined() && weight > 0)
    weight = epoch.class_weights.index_select(0, batch.train_labels).sum().item<double>();
  epoch.replicas->begin_step(batch.num_train(), weight);
  if (batch.route) model_->histories_for(*batch.source)->start_pulls(batch);
}

void TrainingSteps::update(const torch::Tensor& loss, Batch& batch, const Epoch& epoch) const {
  epoch.optimizer->zero_grad();
  if (epoch.replicas != nullptr) {
    backward_on_all_ranks(loss, batch, *epoch.replicas);
  } else {
    backward(loss, batch);
  }
  const TraceRange trace("optimizer");
  if (options_->clip > 0) clip_gradients(*model_, batch, options_->clip);
  epoch.optimizer->step();
  if (epoch.average != nullptr) epoch.average->add_step();
  if (epoch.table != nullptr) epoch.table->step(batch);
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
  differentiate(loss, options_->precision);
  model_->push_gradients(batch);
}

// The loss is weighed, rather than the sum, since tables and gradient histories need that too.
void TrainingSteps::backward_on_all_ranks(const torch::Tensor& loss, Batch& batch,
                                          Replicas& replicas) const {
  replicas.sum_gradients([&, share = replicas.loss_share()] {
    if (loss.defined()) differentiate(loss.mul(share), options_->precision);
  });
  model_->push_gradients(batch);
  if (batch.source->table) batch.source->table->hand_to_owners(batch);
}

}  // namespace hindsight
