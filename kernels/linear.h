#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/embeddings.h>

// Dense layers, each fused with what follows it.

namespace hindsight {

enum class Activation : uint8_t { kNone, kRelu };

/// What follows a fused operation at no extra trip through memory: `activation(result) + residual`.
struct Ending {
  Activation activation = Activation::kNone;
  at::Tensor residual;  ///< Optional; of the result's shape.

  static Ending relu(at::Tensor residual = {}) { return {Activation::kRelu, std::move(residual)}; }
};

/// The same by separate operations, for a result that no fused kernel finishes.
at::Tensor ended(const at::Tensor& result, const Ending& ending);

/// `x * weight^T`, with `weight` out by in, as in torch::nn::Linear.
struct LinearTerm {
  Rows x;
  at::Tensor weight;
};

/// `ending(sum of terms + bias)` in one pass through memory, and one for all its gradients.
/// `bias` may be undefined. Sparse rows stay sparse.
at::Tensor fused_linear(const std::vector<LinearTerm>& terms, const at::Tensor& bias = {},
                        const Ending& ending = {});

/// Own and halo rows times `weight^T`. In layer-wise inference on the CPU, a narrowing map is
/// applied to each node just once, at the price of keeping the results until the layer is done.
Embeddings map_linear(const Embeddings& x, const at::Tensor& weight);

/// The tensors of a batch norm, as in torch::nn::BatchNorm1d.
struct BatchNormState {
  at::Tensor weight;
  at::Tensor bias;
  /// Optional. Without them, batch statistics are used in evaluation too.
  at::Tensor running_mean;
  at::Tensor running_var;
  bool training = true;  ///< Whether to use batch statistics and update the running ones.
  double momentum = 0.1;
  double epsilon = 1e-5;
};

/// `ending(batch_norm(x))`. A single row has no variance: it gives the bias, and leaves the running
/// statistics alone.
at::Tensor fused_batch_norm(const Rows& x, const BatchNormState& norm, const Ending& ending = {});

/// Linear, batch norm, ReLU, linear. The weights are out by in; the biases may be undefined.
struct MlpState {
  at::Tensor first_weight;
  at::Tensor first_bias;
  BatchNormState norm;
  at::Tensor second_weight;
  at::Tensor second_bias;
};

/// `ending(mlp(x))` in two passes through memory, and two for all its gradients. It keeps one
/// matrix for the backward pass where the separate operations keep three.
at::Tensor fused_mlp(const Rows& x, const MlpState& mlp, const Ending& ending = {});

}  // namespace hindsight
