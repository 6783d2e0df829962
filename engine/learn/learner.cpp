#include <cmath>

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>
#include <torch/utils.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/graph/batch_transit.h>
#include <hindsight/engine/learn/learner.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/precision_scope.h>
#include <hindsight/runtime/gpu.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

namespace {

// LibTorch's clip_grad_norm_ reads the norm back, which would stall a GPU at every step.
void clip_gradients(const torch::nn::Module& model, const Batch& batch, double largest_norm) {
  std::vector<torch::Tensor> weights = model.parameters();
  if (batch.transit->learned.values.defined()) weights.push_back(batch.transit->learned.values);
  std::vector<torch::Tensor> gradients;
  for (const torch::Tensor& weight : weights) {
    if (weight.grad().defined()) gradients.push_back(weight.grad());
  }
  if (gradients.empty()) return;
  std::vector<torch::Tensor> norms = at::_foreach_norm(gradients);
  if (batch.transit->learned.values.defined() &&
      ranks_of(*batch.source).several()) {  // Each rank has other rows.
    norms.back().fill_(
        std::sqrt(ranks_of(*batch.source).together().sum_of(norms.back().square().item<double>())));
  }
  at::_foreach_mul_(gradients, (largest_norm / (at::stack(norms).norm() + 1e-6)).clamp_max(1));
}

void require_finite(double loss, std::string_view when) {
  if (std::isfinite(loss)) return;
  throw Error("the loss became {} in {}; lower lr, set clip, or scale the features", loss, when);
}

}  // namespace

torch::Tensor batch_loss(ScalableGNN& model, const Objective& objective,
                         const TrainOptions& options, Batch& batch) {
  if (batch.empty()) return {};
  const TraceRange trace("forward");
  const PrecisionScope precision(options.precision, batch.graph.device());
  if (batch.num_train() == 0 && options.history.gradients == true) {
    // Its rows may still be owed gradients.
    const torch::Tensor scores = model.forward(batch);
    const torch::Tensor owed = batch.state.with_added_losses(scores.new_zeros({}, at::kFloat));
    return owed.requires_grad() ? owed : torch::Tensor();
  }
  if (batch.num_train() == 0) {
    // Nothing to learn from, but other batches read this one's histories.
    const torch::NoGradGuard no_gradients;
    const KeepRunningStatistics unchanged(model);
    model.forward(batch);
    return {};
  }
  const torch::Tensor loss = objective.loss(widened(model.forward(batch)), batch);
  if (!loss.defined() || loss.numel() != 1) {
    throw InputError("the loss must return a scalar, got {}", describe(loss));
  }
  return batch.state.with_added_losses(loss.reshape({}));
}

void differentiate(const torch::Tensor& loss, const TrainOptions& options) {
  const TraceRange trace("backward");
  // Under bf16, each gradient already has the type that its forward operation had.
  const bool tf32 = options.precision == Precision::kTf32;
  const PrecisionScope precision(tf32 ? Precision::kTf32 : Precision::kFp32, loss.device());
  // Handing over to the device's thread takes as long as a dozen launches.
  c10::AutogradState& autograd = c10::AutogradState::get_tls_state();
  const auto restore = c10::make_scope_exit([&, had = autograd.get_multithreading_enabled()] {
    autograd.set_multithreading_enabled(had);
  });
  autograd.set_multithreading_enabled(false);
  loss.backward();
}

double Learner::run_epoch(int64_t epoch, int64_t steps, BatchRange batches,
                          const AfterStep& after_step) {
  // For models that draw from LibTorch's own generator.
  const Ranks& ranks = options_->ranks;
  const RandomKey key = RandomKey(options_->seed).with("libtorch").with(epoch);
  torch::manual_seed((ranks.several() ? key.with(ranks.rank()) : key).bits());
  model_->train();
  recorded_.begin_epoch();

  const std::string task = fmt::format("epoch {}", epoch);
  const torch::Tensor total = at::zeros(
      {},
      at::TensorOptions(at::kDouble).device(device::tensor_device(options_->accelerator.get())));
  int64_t done = 0;
  int64_t trained = 0;
  for (Batch& batch : batches) {
    ++done;
    replicas_.begin_step(batch.num_train(), [&] { return objective_->weight(batch); });
    if (batch.transit->route) LayerRunner(*model_).start_pulls(batch);
    const torch::Tensor loss = recorded_.run(batch, [&] {
      torch::Tensor found = batch_loss(*model_, *objective_, *options_, batch);
      // Where looking is free, a bad loss is caught before it can reach the weights.
      if (found.defined() && !options_->accelerator)
        require_finite(found.item<double>(), fmt::format("{}, batch {}", task, done));
      if (learns_from(found)) take_gradients(found, batch);
      return found;
    });
    if (loss.defined()) {
      total.add_(loss.detach(),
                 replicas_.loss_share() * static_cast<double>(replicas_.all_labeled()));
      trained += batch.num_train();
    }
    const bool learns = learns_from(loss);
    if (learns) {
      update(batch);
    } else {
      replicas_.restore_buffers();
    }
    if (after_step) after_step(batch, learns);
    options_->reporter.progress(task, done, steps);
    if (done == steps) break;
  }
  model_->synchronize();
  if (const EmbeddingState* learned = state_->embedding()) learned->synchronize();

  trained = ranks.together().sum_of(trained);
  const double mean = ranks.together().sum_of(total.item<double>()) /
                      static_cast<double>(std::max<int64_t>(trained, 1));
  require_finite(mean, task);
  return mean;
}

// With gradient histories, another rank may have a loss without any training node.
bool Learner::learns_from(const torch::Tensor& loss) {
  return replicas_.all_labeled() > 0 || loss.defined() ||
         (options_->ranks.several() && options_->history.gradients == true);
}

void Learner::take_gradients(const torch::Tensor& loss, Batch& batch) {
  state_->optimizer().zero_grad();
  replicas_.backward(loss, [&](const torch::Tensor& share) { differentiate(share, *options_); });
  model_->push_gradients(batch);
  if (wiring_of(*batch.source).vectors) wiring_of(*batch.source).vectors->hand_to_owners(batch);
}

void Learner::update(Batch& batch) {
  const TraceRange trace("optimizer");
  if (options_->clip > 0) clip_gradients(*model_, batch, options_->clip);
  state_->optimizer().step();
  if (WeightAverage* average = state_->average()) average->add_step();
  if (EmbeddingState* learned = state_->embedding()) learned->optimizer().step(batch);
}

}  // namespace hindsight
