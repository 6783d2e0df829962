#include <cmath>

#include <ATen/core/grad_mode.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/engine/embeddings/learned_vectors.h>

namespace hindsight {

VectorOptimizer::VectorOptimizer(std::shared_ptr<LearnedVectors> vectors,
                                 const TrainOptions& options)
    : vectors_(std::move(vectors)),
      kind_(options.optimizer),
      lr_(options.embedding.lr.value_or(options.rate())),
      momentum_(options.momentum),
      weight_decay_(options.weight_decay) {
  if (const int64_t moments = optimizer_moments(options); moments > 0) {
    moments_ = std::make_unique<EmbeddingRows>(
        vectors_->home().make(vectors_->shard().own_rows(), moments * vectors_->shape().dim));
  }
}

void VectorOptimizer::step(Batch& batch) {
  if (!batch.source || wiring_of(*batch.source).vectors != vectors_) {
    throw InputError("an optimiser was given a batch that does not read its learned vectors");
  }
  const LearnedRows& learned = batch.transit->learned;
  if (!learned.values.defined() || !learned.values.grad().defined()) return;
  const at::NoGradGuard no_gradients;
  at::Tensor gradient = std::exchange(learned.values.mutable_grad(), at::Tensor());
  const std::vector<NodeId>& ids = *learned.ids;
  ++steps_;
  if (ids.empty()) return;

  // A batch that was kept while others took their steps must not undo them.
  EmbeddingRows& rows = vectors_->rows();
  const at::Tensor weights = learned.version == rows.version() ? learned.values : rows.pull(ids);
  if (weight_decay_ > 0) gradient.add_(weights, weight_decay_);
  at::Tensor update =
      kind_ == Optimizer::kAdam ? adam_update(ids, gradient) : sgd_update(ids, gradient);
  rows.push(ids, update.add_(weights));
}

// As torch.optim.SparseAdam, whose bias correction counts all steps, and not the row's.
at::Tensor VectorOptimizer::adam_update(std::span<const NodeId> ids, const at::Tensor& gradient) {
  constexpr double kBeta1 = 0.9;
  constexpr double kBeta2 = 0.999;
  constexpr double kEpsilon = 1e-8;
  const at::Tensor moments = moments_->pull(ids);
  const int64_t dim = gradient.size(1);
  const at::Tensor mean = moments.narrow(1, 0, dim);
  const at::Tensor mean_square = moments.narrow(1, dim, dim);
  mean.lerp_(gradient, 1 - kBeta1);
  mean_square.mul_(kBeta2).addcmul_(gradient, gradient, 1 - kBeta2);
  moments_->push(ids, moments);
  const double rate =
      lr_ * std::sqrt(1 - std::pow(kBeta2, steps_)) / (1 - std::pow(kBeta1, steps_));
  return mean.div(mean_square.sqrt().add_(kEpsilon)).mul_(-rate);
}

at::Tensor VectorOptimizer::sgd_update(std::span<const NodeId> ids, const at::Tensor& gradient) {
  if (!moments_) return gradient.mul(-lr_);
  const at::Tensor velocity = moments_->pull(ids).mul_(momentum_).add_(gradient);
  moments_->push(ids, velocity);
  return velocity.mul(-lr_);
}

}  // namespace hindsight
