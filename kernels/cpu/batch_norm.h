#pragma once

#include <vector>

#include <hindsight/kernels/cpu/linear.h>

namespace hindsight::cpu {

/// The mean and the biased variance of each column.
struct Moments {
  std::vector<float> mean;
  std::vector<float> variance;
};

/// Gathers Moments tile by tile. Tiles are centred and then merged in double precision, which is
/// accurate even where a mean dwarfs the spread.
class MomentSum {
 public:
  MomentSum(const Tiling& tiling, int64_t cols);
  void add(const Tile& tile, ConstMatrix rows);
  Moments finish() const;

 private:
  const Tiling* tiling_;
  int64_t cols_;
  std::vector<float> means_;
  std::vector<float> squares_;
};

/// Batch norm as `(x - center) * scale + shift`.
struct Normalization {
  Normalization(const Moments& moments, const float* weight, const float* bias, double epsilon,
                bool from_batch);

  /// The transform that applies it.
  RowTransform apply(ConstMatrix in, Matrix out) const;

  std::vector<float> center;
  std::vector<float> inverse_deviation;
  std::vector<float> scale;
  std::vector<float> shift;
  bool from_batch;  ///< Whether the moments depend on the input, and so carry gradient.
};

/// The backward pass of batch norm, which takes two passes: `add` each tile's output gradient,
/// `finish`, and then ask for each tile's input gradient.
class NormalizationGradient {
 public:
  NormalizationGradient(const Tiling& tiling, const Normalization& normalization);

  /// Writes `grad` masked by `passed` to `masked`, and takes it into the sums.
  void add(const Tile& tile, ConstMatrix grad, ConstBitMatrix passed, ConstMatrix x, Matrix masked);
  void finish(int64_t rows, Matrix grad_weight, Matrix grad_bias);
  void input_gradient(ConstMatrix masked, ConstMatrix x, Matrix out) const;

 private:
  const Normalization* normalization_;
  std::vector<float> totals_;  // The sums of grad, then of grad * (x - center).
  TileSum sums_;
  std::vector<float> slope_;
  std::vector<float> offset_;
};

Moments batch_moments(ConstMatrix x);
void batch_norm_forward(ConstMatrix x, const Normalization& normalization, const Ending& ending,
                        Matrix out);
void batch_norm_backward(ConstMatrix grad, ConstBitMatrix passed, ConstMatrix x,
                         const Normalization& normalization, Matrix grad_x, Matrix grad_weight,
                         Matrix grad_bias);

// An MLP is linear, batch norm, ReLU, linear. Of the three matrices in between, only `hidden`, the
// input of the batch norm, ever reaches memory; the backward pass computes the others again in
// cache.

/// The first half of an MLP: `hidden = x * transposed_weight + bias`, and its moments.
Moments mlp_forward_first(const LinearInput& input, const float* bias, Matrix hidden,
                          Factors factors);
/// The second half: `out = ending(relu(normalization(hidden)) * transposed_weight + bias)`.
void mlp_forward_second(const LinearInput& hidden, const Normalization& normalization,
                        const float* bias, const Ending& ending, Matrix out, Factors factors);

struct MlpGradient {
  ConstMatrix grad;
  ConstBitMatrix passed;
  LinearGradient first;
  LinearGradient second;  ///< Its `x` is `hidden`, and its `grad_x` room for a temporary.
  Matrix grad_first_bias;
  Matrix grad_second_bias;
  Matrix grad_norm_weight;
  Matrix grad_norm_bias;
};

void mlp_backward(const MlpGradient& job, const Normalization& normalization, Factors factors);

}  // namespace hindsight::cpu
