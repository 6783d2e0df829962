#include <vector>

#include <hindsight/kernels/cpu/linear.h>

namespace hindsight::cpu {

RowTransform end_tile(const Tile& tile, const Ending& ending, RowTransform transform) {
  transform.relu = ending.relu;
  transform.passed = tile.of(ending.passed);
  transform.residual = tile.of(ending.residual);
  return transform;
}

void linear_forward(std::span<const LinearInput> inputs, const float* bias, const Ending& ending,
                    Matrix out, Factors factors) {
  const Tiling tiling(out.rows, factors);
  std::vector<PackedMatrix> weights;
  for (const LinearInput& input : inputs) weights.emplace_back(tiling, input.transposed_weight);
  tiling.for_each([&](Tile& tile) {
    const Matrix rows = tile.of(out);
    tile.fetch({ending.residual});
    for (const LinearInput& input : inputs) {
      if (input.ids == nullptr) tile.fetch_next({input.x});
    }
    tile.fetch_next({out});
    for (size_t i = 0; i < inputs.size(); ++i) {
      tile.multiply(tile.gather({inputs[i].x, inputs[i].ids, inputs[i].extra}), weights[i], rows,
                    /*accumulate=*/i > 0);
    }
    if (bias != nullptr || ending.relu || ending.residual) {
      transform_rows(end_tile(tile, ending, {.in = rows, .out = rows, .shift = bias}));
    }
  });
}

LinearBackward::LinearBackward(const Tiling& tiling, const LinearGradient& job)
    : grad_x_(job.grad_x),
      weight_(tiling, job.grad_x ? job.weight : ConstMatrix()),
      grad_weight_(tiling, job.grad_weight) {}

void LinearBackward::add(Tile& tile, ConstMatrix grad, ConstMatrix x) {
  if (const Matrix sum = grad_weight_.of(tile)) {
    tile.multiply({.a = grad, .b = x, .out = sum, .transpose_a = true, .accumulate = true});
  }
  if (grad_x_) tile.multiply(grad, weight_, tile.of(grad_x_));
}

void linear_backward(ConstMatrix grad, ConstBitMatrix passed,
                     std::span<const LinearGradient> inputs, Matrix grad_bias, Factors factors) {
  const Tiling tiling(grad.rows, factors);
  TileSum bias_sum(tiling, grad_bias);
  std::vector<LinearBackward> terms;
  terms.reserve(inputs.size());
  for (const LinearGradient& input : inputs) terms.emplace_back(tiling, input);

  tiling.for_each([&](Tile& tile) {
    for (const LinearGradient& input : inputs) tile.fetch({input.grad_x});
    tile.fetch_next({grad});
    for (const LinearGradient& input : inputs) tile.fetch_next({input.x});
    const Matrix masked = tile.scratch(grad.cols);
    mask_rows(tile.of(grad), tile.of(passed), masked, bias_sum.of(tile).data);
    for (size_t i = 0; i < inputs.size(); ++i) terms[i].add(tile, masked, tile.of(inputs[i].x));
  });
  bias_sum.finish();
  for (LinearBackward& term : terms) term.finish();
}

}  // namespace hindsight::cpu
