#include <algorithm>
#include <cmath>

#include <hindsight/kernels/cpu/batch_norm.h>

namespace hindsight::cpu {
namespace {

Matrix activate(Tile& tile, ConstMatrix hidden, const Normalization& normalization,
                BitMatrix passed) {
  const Matrix activated = tile.scratch(hidden.cols);
  RowTransform transform = normalization.apply(tile.of(hidden), activated);
  transform.relu = true;
  transform.passed = passed;
  transform_rows(transform);
  return activated;
}

}  // namespace

MomentSum::MomentSum(const Tiling& tiling, int64_t cols)
    : tiling_(&tiling), cols_(cols), means_(tiling.tiles() * cols), squares_(means_.size()) {}

void MomentSum::add(const Tile& tile, ConstMatrix rows) {
  // Summed in the tile's own memory, since neighbouring tiles' results may share a cache line.
  thread_local std::vector<float> sums;
  sums.resize(2 * cols_);
  column_moments(rows, sums.data(), sums.data() + cols_);
  std::copy_n(sums.data(), cols_, &means_[tile.index() * cols_]);
  std::copy_n(sums.data() + cols_, cols_, &squares_[tile.index() * cols_]);
}

// The pairwise update of Chan, Golub and LeVeque.
Moments MomentSum::finish() const {
  std::vector<double> mean(cols_);
  std::vector<double> squares(cols_);
  double count = 0;
  for (int64_t tile = 0; tile < tiling_->tiles(); ++tile) {
    const auto added = static_cast<double>(tiling_->rows_in(tile));
    const double share = added / (count + added);
    for (int64_t c = 0; c < cols_; ++c) {
      const double gap = means_[(tile * cols_) + c] - mean[c];
      mean[c] += gap * share;
      squares[c] += squares_[(tile * cols_) + c] + (gap * gap * count * share);
    }
    count += added;
  }
  Moments moments;
  for (int64_t c = 0; c < cols_; ++c) {
    moments.mean.push_back(static_cast<float>(mean[c]));
    moments.variance.push_back(static_cast<float>(squares[c] / std::max(count, 1.0)));
  }
  return moments;
}

Normalization::Normalization(const Moments& moments, const float* weight, const float* bias,
                             double epsilon, bool from_batch)
    : center(moments.mean), shift(bias, bias + center.size()), from_batch(from_batch) {
  for (size_t c = 0; c < center.size(); ++c) {
    inverse_deviation.push_back(static_cast<float>(1 / std::sqrt(moments.variance[c] + epsilon)));
    scale.push_back(weight[c] * inverse_deviation[c]);
  }
}

RowTransform Normalization::apply(ConstMatrix in, Matrix out) const {
  return {
      .in = in, .out = out, .center = center.data(), .scale = scale.data(), .shift = shift.data()};
}

NormalizationGradient::NormalizationGradient(const Tiling& tiling,
                                             const Normalization& normalization)
    : normalization_(&normalization),
      totals_(2 * normalization.center.size()),
      sums_(tiling, {totals_.data(), 2, std::ssize(totals_) / 2, std::ssize(totals_) / 2}) {}

void NormalizationGradient::add(const Tile& tile, ConstMatrix grad, ConstBitMatrix passed,
                                ConstMatrix x, Matrix masked) {
  const Matrix sums = sums_.of(tile);
  mask_rows(grad, passed, masked, sums.row(0));
  add_column_products(masked, x, normalization_->center.data(), sums.row(1));
}

void NormalizationGradient::finish(int64_t rows, Matrix grad_weight, Matrix grad_bias) {
  sums_.finish();
  const size_t cols = totals_.size() / 2;
  const float share = normalization_->from_batch && rows > 0 ? 1.0F / static_cast<float>(rows) : 0;
  for (size_t c = 0; c < cols; ++c) {
    const float inverse = normalization_->inverse_deviation[c];
    const float weight_sum = totals_[cols + c] * inverse;
    if (grad_bias) grad_bias.data[c] = totals_[c];
    if (grad_weight) grad_weight.data[c] = weight_sum;
    slope_.push_back(-normalization_->scale[c] * share * weight_sum * inverse);
    offset_.push_back(-normalization_->scale[c] * share * totals_[c]);
  }
}

void NormalizationGradient::input_gradient(ConstMatrix masked, ConstMatrix x, Matrix out) const {
  blend_rows({.a = masked,
              .b = x,
              .out = out,
              .a_scale = normalization_->scale.data(),
              .center = normalization_->center.data(),
              .b_scale = slope_.data(),
              .shift = offset_.data()});
}

Moments batch_moments(ConstMatrix x) {
  const Tiling tiling(x.rows);
  MomentSum sum(tiling, x.cols);
  tiling.for_each([&](Tile& tile) { sum.add(tile, tile.of(x)); });
  return sum.finish();
}

void batch_norm_forward(ConstMatrix x, const Normalization& normalization, const Ending& ending,
                        Matrix out) {
  Tiling(x.rows).for_each([&](Tile& tile) {
    transform_rows(end_tile(tile, ending, normalization.apply(tile.of(x), tile.of(out))));
  });
}

void batch_norm_backward(ConstMatrix grad, ConstBitMatrix passed, ConstMatrix x,
                         const Normalization& normalization, Matrix grad_x, Matrix grad_weight,
                         Matrix grad_bias) {
  const Tiling tiling(x.rows);
  NormalizationGradient gradient(tiling, normalization);
  tiling.for_each([&](Tile& tile) {
    gradient.add(tile, tile.of(grad), tile.of(passed), tile.of(x),
                 grad_x ? tile.of(grad_x) : tile.scratch(x.cols));
  });
  gradient.finish(x.rows, grad_weight, grad_bias);
  if (!grad_x) return;
  tiling.for_each(
      [&](Tile& tile) { gradient.input_gradient(tile.of(grad_x), tile.of(x), tile.of(grad_x)); });
}

Moments mlp_forward_first(const LinearInput& input, const float* bias, Matrix hidden,
                          Factors factors) {
  const Tiling tiling(hidden.rows, factors);
  const PackedMatrix weight(tiling, input.transposed_weight);
  MomentSum moments(tiling, hidden.cols);
  tiling.for_each([&](Tile& tile) {
    const Matrix rows = tile.of(hidden);
    tile.fetch_next({input.x, hidden});
    tile.multiply(tile.of(input.x), weight, rows);
    if (bias != nullptr) transform_rows({.in = rows, .out = rows, .shift = bias});
    moments.add(tile, rows);
  });
  return moments.finish();
}

void mlp_forward_second(const LinearInput& hidden, const Normalization& normalization,
                        const float* bias, const Ending& ending, Matrix out, Factors factors) {
  const Tiling tiling(out.rows, factors);
  const PackedMatrix weight(tiling, hidden.transposed_weight);
  tiling.for_each([&](Tile& tile) {
    const Matrix rows = tile.of(out);
    tile.fetch({ending.residual});
    tile.fetch_next({hidden.x, out});
    tile.multiply(activate(tile, hidden.x, normalization, {}), weight, rows);
    transform_rows(end_tile(tile, ending, {.in = rows, .out = rows, .shift = bias}));
  });
}

void mlp_backward(const MlpGradient& job, const Normalization& normalization, Factors factors) {
  const ConstMatrix hidden = job.second.x;
  const Matrix grad_normalized = job.second.grad_x;
  const Tiling tiling(hidden.rows, factors);
  NormalizationGradient norm_gradient(tiling, normalization);

  LinearBackward second(tiling, job.second);
  TileSum second_bias(tiling, job.grad_second_bias);
  tiling.for_each([&](Tile& tile) {
    tile.fetch({grad_normalized});
    tile.fetch_next({job.grad, hidden});
    const Matrix masked = tile.scratch(job.grad.cols);
    mask_rows(tile.of(job.grad), tile.of(job.passed), masked, second_bias.of(tile).data);
    const BitMatrix passed = tile.scratch_bits(hidden.cols);
    second.add(tile, masked, activate(tile, hidden, normalization, passed));
    const Matrix rows = tile.of(grad_normalized);
    norm_gradient.add(tile, rows, passed, tile.of(hidden), rows);
  });
  second.finish();
  second_bias.finish();
  norm_gradient.finish(hidden.rows, job.grad_norm_weight, job.grad_norm_bias);

  LinearBackward first(tiling, job.first);
  TileSum first_bias(tiling, job.grad_first_bias);
  tiling.for_each([&](Tile& tile) {
    tile.fetch({job.first.grad_x});
    tile.fetch_next({grad_normalized, hidden, job.first.x});
    const Matrix grad_hidden = tile.scratch(hidden.cols);
    norm_gradient.input_gradient(tile.of(grad_normalized), tile.of(hidden), grad_hidden);
    // Batch statistics cancel the bias, and its gradient is exactly zero.
    if (job.grad_first_bias && !normalization.from_batch) {
      mask_rows(grad_hidden, {}, grad_hidden, first_bias.of(tile).data);
    }
    first.add(tile, grad_hidden, tile.of(job.first.x));
  });
  first.finish();
  first_bias.finish();
}

}  // namespace hindsight::cpu
