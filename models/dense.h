#pragma once

// Row-wise layers on the fused kernels. Their weights start as in PyTorch.

#include <cstdint>

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <hindsight/kernels/embeddings.h>
#include <hindsight/kernels/linear.h>

namespace hindsight {

enum class Bias : uint8_t { kWith, kWithout };

class LinearImpl : public torch::nn::Module {
 public:
  LinearImpl(int64_t in, int64_t out, Bias with_bias = Bias::kWith);

  torch::Tensor forward(const Rows& x, const Ending& ending = {}) const;
  /// The same for own and halo rows.
  Embeddings map(const Embeddings& x, Activation activation = Activation::kNone) const;

  torch::Tensor weight;  ///< Out by in.
  torch::Tensor bias;
};
TORCH_MODULE(Linear);

enum class Statistics : uint8_t {
  kRunning,  ///< Evaluation uses averages from training.
  kBatch,    ///< Evaluation uses each batch's own, as training does.
};

class BatchNormImpl : public torch::nn::Module {
 public:
  explicit BatchNormImpl(int64_t width, Statistics statistics = Statistics::kRunning);

  torch::Tensor forward(const Rows& x, const Ending& ending = {}) const;
  BatchNormState state() const;

  torch::Tensor weight;
  torch::Tensor bias;
  torch::Tensor running_mean;
  torch::Tensor running_var;
};
TORCH_MODULE(BatchNorm);

/// Linear, batch norm, ReLU, linear.
class MlpImpl : public torch::nn::Module {
 public:
  MlpImpl(int64_t in, int64_t hidden, int64_t out, Statistics statistics = Statistics::kRunning);

  torch::Tensor forward(const Rows& x, const Ending& ending = {}) const;

  Linear first;
  BatchNorm norm;
  Linear second;
};
TORCH_MODULE(Mlp);

}  // namespace hindsight
