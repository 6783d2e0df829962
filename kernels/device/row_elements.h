#pragma once

// The device kernels that treat each lane of a matrix by itself.

#include <cmath>
#include <cstdint>
#include <numbers>

#include <hindsight/kernels/device/lanes.h>

namespace hindsight::device {

enum class Move : uint8_t {
  kCopy,
  kAdd,   ///< To what the target holds.
  kTake,  ///< It leaves zeros behind.
};

/// A gather, a scatter or dropout. Null ids stand for all rows in order.
struct RowMove {
  float* from;
  const NodeId* from_ids;
  float* to;
  const NodeId* to_ids;  ///< A row with a negative one is left out.
  int64_t width;
  Move how;
  Dropping dropping;
};

template <int kColumns>
struct MoveRows : RowMove {
  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t lanes = width / kColumns;
    const int64_t row = i / lanes;
    const int64_t lane = i - (row * lanes);
    const int64_t source = from_ids != nullptr ? (from_ids[row] * lanes) + lane : i;
    const int64_t target = to_ids != nullptr ? (to_ids[row] * lanes) + lane : i;
    if (target < 0) return;
    Floats<kColumns> values = load_lane<kColumns>(from, source);
    dropping.apply(values, row, lane);
    if (how == Move::kAdd) {
      const Floats<kColumns> held = load_lane<kColumns>(to, target);
      for (int c = 0; c < kColumns; ++c) values[c] += held[c];
    }
    if (how == Move::kTake) store_lane(from, source, Floats<kColumns>{});
    store_lane(to, target, values);
  }
};

/// `out = activation((sum - center) * scale + bias) + residual`. Null stands for what is absent.
struct SumEnding {
  const float* sum;
  const float* center;
  const float* scale;
  const float* bias;
  bool relu;
  const float* residual;
  uint8_t* passed;  ///< Whether the ReLU let each element through.
  float* out;       ///< It may be `sum`.
  int64_t width;
};

template <int kColumns>
struct EndSum : SumEnding {
  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t lane = i % (width / kColumns);
    const auto sums = load_lane<kColumns>(sum, i);
    const auto centers = load_lane_or<kColumns>(center, lane, 0.0F);
    const auto scales = load_lane_or<kColumns>(scale, lane, 1.0F);
    const auto biases = load_lane_or<kColumns>(bias, lane, 0.0F);
    auto results = load_lane_or<kColumns>(residual, i, 0.0F);
    Pack<uint8_t, kColumns> marks{};
    for (int c = 0; c < kColumns; ++c) {
      const float value = ((sums[c] - centers[c]) * scales[c]) + biases[c];
      const bool stopped = relu && value <= 0;
      marks[c] = stopped ? 0 : 1;
      results[c] += stopped ? 0 : value;
    }
    if (passed != nullptr) store_lane(passed, i, marks);
    store_lane(out, i, results);
  }
};

/// The gradient that reaches EndSum's activation.
struct PassedGradient {
  const float* grad;
  const uint8_t* passed;  ///< Null if all of it passes.

  template <int kColumns>
  HINDSIGHT_ANYWHERE Floats<kColumns> at(int64_t i) const {
    Floats<kColumns> values = load_lane<kColumns>(grad, i);
    const auto marks = load_lane_or<kColumns>(passed, i, uint8_t{1});
    for (int c = 0; c < kColumns; ++c) values[c] = marks[c] != 0 ? values[c] : 0;
    return values;
  }
};

/// The gradients of the distances between the rows of `a` and `b`; zero where a distance is.
struct DistanceGradients {
  const float* a;
  const float* b;
  const float* distances;
  const float* grad;
  float* grad_a;
  float* grad_b;
  int64_t width;
};

template <int kColumns>
struct ScaleDifferences : DistanceGradients {
  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t row = i / (width / kColumns);
    const float scale = distances[row] == 0 ? 0 : grad[row] / distances[row];
    auto first = load_lane<kColumns>(a, i);
    auto second = load_lane<kColumns>(b, i);
    for (int c = 0; c < kColumns; ++c) {
      first[c] = (first[c] - second[c]) * scale;
      second[c] = -first[c];
    }
    store_lane(grad_a, i, first);
    store_lane(grad_b, i, second);
  }
};

/// The noise that the CPU kernels draw, for a column of a row's first half and its twin.
struct AddNoise {
  const float* x;
  float* out;
  int64_t width;
  float deviation;
  KeySlot key;

  constexpr int64_t pairs() const { return (width + 1) / 2; }

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t row = i / pairs();
    const int64_t pair = i - (row * pairs());
    const int64_t place = (row * width) + pair;
    const bool has_twin = pairs() + pair < width;
    const float first = x[place];
    const float second = has_twin ? x[place + pairs()] : 0;
    const RowBits bits(key.get(), row);
    const float radius = sqrtf(-2 * deviation * deviation * logf(uniform(bits.at(pair))));
    const float angle = 2 * std::numbers::pi_v<float> * uniform(bits.at(pairs() + pair));
    out[place] = first + (radius * cosf(angle));
    if (has_twin) out[place + pairs()] = second + (radius * sinf(angle));
  }

  HINDSIGHT_ANYWHERE static float uniform(uint32_t bits) {
    return (static_cast<float>(bits >> 9U) + 0.5F) * 0x1.0p-23F;
  }
};

}  // namespace hindsight::device
