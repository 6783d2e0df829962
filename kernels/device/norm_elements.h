#pragma once

// The device kernels of a batch norm, beside EndSum, which applies it.

#include <array>
#include <cmath>
#include <cstdint>

#include <hindsight/kernels/device/teams.h>

namespace hindsight::device {

/// Each column's sum, and that of its squares.
template <int kLaneColumns>
struct Moments {
  static constexpr int kColumns = kLaneColumns;
  static constexpr int kSums = 2;

  const float* x;

  HINDSIGHT_ANYWHERE void add(std::array<double, size_t{kSums} * kColumns>& sums, int64_t i,
                              int64_t /*lane*/) const {
    const Floats<kColumns> values = load_lane<kColumns>(x, i);
    for (int c = 0; c < kColumns; ++c) {
      const double value = values[c];
      sums[kSums * c] += value;
      sums[(kSums * c) + 1] += value * value;
    }
  }
};

/// For each column: its mean, one over its deviation, and that times the norm's weight.
struct NormFactors {
  float* center;
  float* inverse;
  float* scale;
};

/// Makes the factors from the Moments of `rows` rows, and brings the running statistics up to date.
/// As an element it makes them from those statistics instead.
struct SettleNorm {
  static constexpr int kSums = 2;

  NormFactors factors;
  const float* weight;
  float* running_mean;  ///< Null, like the variance, if there are none.
  float* running_var;
  double rows;
  double momentum;
  double epsilon;

  HINDSIGHT_ANYWHERE void operator()(int64_t c, const std::array<double, kSums>& sums) const {
    const double mean = sums[0] / rows;
    const double spread = (sums[1] / rows) - (mean * mean);
    const double variance = spread < 0 ? 0 : spread;
    settle(c, mean, variance);
    if (running_mean == nullptr || rows < 2) return;
    running_mean[c] += static_cast<float>(momentum * (mean - running_mean[c]));
    running_var[c] +=
        static_cast<float>(momentum * ((variance * rows / (rows - 1)) - running_var[c]));
  }

  HINDSIGHT_ANYWHERE void operator()(int64_t c) const {
    settle(c, running_mean[c], running_var[c]);
  }

 private:
  HINDSIGHT_ANYWHERE void settle(int64_t c, double mean, double variance) const {
    factors.center[c] = static_cast<float>(mean);
    factors.inverse[c] = static_cast<float>(1 / sqrt(variance + epsilon));
    factors.scale[c] = factors.inverse[c] * weight[c];
  }
};

/// What both passes of a norm's gradient read.
struct NormInput {
  PassedGradient gradient;
  const float* x;
  NormFactors factors;

  template <int kColumns>
  HINDSIGHT_ANYWHERE Floats<kColumns> standardized(int64_t i, int64_t lane) const {
    Floats<kColumns> values = load_lane<kColumns>(x, i);
    const auto centers = load_lane<kColumns>(factors.center, lane);
    const auto inverses = load_lane<kColumns>(factors.inverse, lane);
    for (int c = 0; c < kColumns; ++c) values[c] = (values[c] - centers[c]) * inverses[c];
    return values;
  }
};

/// Each column's sums are the gradients of the norm's bias and weight.
template <int kLaneColumns>
struct NormSums : NormInput {
  static constexpr int kColumns = kLaneColumns;
  static constexpr int kSums = 2;

  HINDSIGHT_ANYWHERE void add(std::array<double, size_t{kSums} * kColumns>& sums, int64_t i,
                              int64_t lane) const {
    const Floats<kColumns> grads = gradient.at<kColumns>(i);
    const Floats<kColumns> values = standardized<kColumns>(i, lane);
    for (int c = 0; c < kColumns; ++c) {
      sums[kSums * c] += grads[c];
      sums[(kSums * c) + 1] += grads[c] * values[c];
    }
  }
};

struct StoreNormSums {
  static constexpr int kSums = 2;

  float* grad_bias;
  float* grad_weight;

  HINDSIGHT_ANYWHERE void operator()(int64_t c, const std::array<double, kSums>& sums) const {
    grad_bias[c] = static_cast<float>(sums[0]);
    grad_weight[c] = static_cast<float>(sums[1]);
  }
};

/// The gradient of the norm's input.
template <int kColumns>
struct NormGradient : NormInput {
  StoreNormSums sums;
  float share;  ///< Of each row in the statistics; 0 if they are the running ones.
  float* out;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t lane = i % (width / kColumns);
    Floats<kColumns> grads = gradient.at<kColumns>(i);
    const Floats<kColumns> values = standardized<kColumns>(i, lane);
    const auto scales = load_lane<kColumns>(factors.scale, lane);
    const auto of_bias = load_lane<kColumns>(sums.grad_bias, lane);
    const auto of_weight = load_lane<kColumns>(sums.grad_weight, lane);
    for (int c = 0; c < kColumns; ++c)
      grads[c] = scales[c] * (grads[c] - (share * (of_bias[c] + (values[c] * of_weight[c]))));
    store_lane(out, i, grads);
  }
};

}  // namespace hindsight::device
