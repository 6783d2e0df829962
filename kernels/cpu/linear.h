#pragma once

#include <span>

#include <hindsight/kernels/cpu/tiles.h>

namespace hindsight::cpu {

/// What follows an operation: a ReLU, then a residual.
struct Ending {
  bool relu = false;
  BitMatrix passed;  ///< Receives the ReLU's mask, for the backward pass.
  ConstMatrix residual;
};

/// The transform that ends `tile`'s rows of a batch.
RowTransform end_tile(const Tile& tile, const Ending& ending, RowTransform transform);

struct LinearInput {
  ConstMatrix x;
  ConstMatrix transposed_weight;  ///< In by out.
  const NodeId* ids = nullptr;    ///< For linear_forward: the rows of `x` to take, if not all.
  const float* extra = nullptr;   ///< As in IndexedRows.
};

/// `out = ending(sum of x * transposed_weight + bias)`.
void linear_forward(std::span<const LinearInput> inputs, const float* bias, const Ending& ending,
                    Matrix out, Factors factors);

/// Here and in the other CPU kernels, a gradient that is absent is not computed.
struct LinearGradient {
  ConstMatrix x;
  ConstMatrix weight;  ///< Out by in.
  Matrix grad_x;
  Matrix grad_weight;
};

/// A linear map's backward pass, tile by tile.
class LinearBackward {
 public:
  LinearBackward(const Tiling& tiling, const LinearGradient& job);

  /// Takes one tile's `grad` and `x`.
  void add(Tile& tile, ConstMatrix grad, ConstMatrix x);
  void finish() { grad_weight_.finish(); }

 private:
  Matrix grad_x_;
  PackedMatrix weight_;
  TileSum grad_weight_;
};

void linear_backward(ConstMatrix grad, ConstBitMatrix passed,
                     std::span<const LinearGradient> inputs, Matrix grad_bias, Factors factors);

}  // namespace hindsight::cpu
