#pragma once

// Our own device kernels, each as a function of one element's index. A GPU and the host run this
// same code, so the tests reach all of it without a GPU. Every index and offset is 64-bit, and no
// two elements write the same place: there are no atomics, and results are reproducible.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <numbers>
#include <variant>

#include <hindsight/core/ids.h>
#include <hindsight/kernels/device/edge_elements.h>
#include <hindsight/kernels/random_bits.h>

namespace hindsight::device {

/// How a launch covers `count` elements: neighbouring threads take neighbouring ones.
struct Grid {
  static constexpr uint32_t kThreads = 256;
  static constexpr int64_t kMostBlocks = 1 << 20;

  int64_t count;

  constexpr uint32_t blocks() const {
    return static_cast<uint32_t>(
        count >= kMostBlocks * kThreads ? kMostBlocks : (count + kThreads - 1) / kThreads);
  }

  template <typename Element>
  HINDSIGHT_ANYWHERE void run_thread(uint32_t block, uint32_t thread,
                                     const Element& element) const {
    const int64_t stride = int64_t{blocks()} * kThreads;
    for (int64_t i = (int64_t{block} * kThreads) + thread; i < count; i += stride) element(i);
  }
};

struct CsrView {
  const EdgeId* offsets;
  const NodeId* columns;
  const float* values;  ///< Null if all are 1.
};

/// `out += edges * x`, for an element of `out`. A row's threads read a neighbour's row together,
/// and need no second step, which suits short rows.
struct AddNeighbors {
  CsrView edges;
  const float* x;
  float* out;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t row = i / width;
    const int64_t column = i % width;
    float sum = out[i];
    for (EdgeId e = edges.offsets[row]; e < edges.offsets[row + 1]; ++e) {
      sum += (edges.values != nullptr ? edges.values[e] : 1.0F) *
             x[(edges.columns[e] * width) + column];
    }
    out[i] = sum;
  }
};

/// Folds one block of edges into the running maximum (`sign` 1) or minimum (-1), for an element of
/// `out`. `winners` holds the source of each, or -1 while there is none. A NaN wins.
struct PickNeighbors {
  CsrView edges;
  NodeId first_source;  ///< What the block's column 0 is called in `winners`.
  const float* x;
  float sign;
  float* out;
  NodeId* winners;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t row = i / width;
    float best = out[i];
    NodeId winner = winners[i];
    for (EdgeId e = edges.offsets[row]; e < edges.offsets[row + 1]; ++e) {
      const float value = x[(edges.columns[e] * width) + (i % width)];
      if (winner < 0 || sign * value > sign * best || std::isnan(value)) {
        best = value;
        winner = first_source + edges.columns[e];
      }
    }
    out[i] = best;
    winners[i] = winner;
  }
};

/// The gradient of PickNeighbors, for an element of its `x`. The columns of `reversed` rise, so a
/// repeated edge follows its twin, and is skipped.
struct CreditWinners {
  CsrView reversed;
  NodeId first_source;
  const float* grad;
  const NodeId* winners;
  float* out;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t source = i / width;
    float sum = 0;
    for (EdgeId e = reversed.offsets[source]; e < reversed.offsets[source + 1]; ++e) {
      if (e > reversed.offsets[source] && reversed.columns[e] == reversed.columns[e - 1]) continue;
      const int64_t target = (reversed.columns[e] * width) + (i % width);
      if (winners[target] == first_source + source) sum += grad[target];
    }
    out[i] = sum;
  }
};

/// The entries of a matrix with a row per edge that belong to one target and head.
struct EdgeSegments {
  const EdgeId* inner_offsets;
  const EdgeId* outer_offsets;
  int64_t heads;

  HINDSIGHT_ANYWHERE int64_t begin(int64_t i) const {
    return ((inner_offsets[i / heads] + outer_offsets[i / heads]) * heads) + (i % heads);
  }
  HINDSIGHT_ANYWHERE int64_t end(int64_t i) const { return begin(i + heads); }
};

/// For one target and head.
struct Softmax {
  EdgeSegments segments;
  const float* scores;
  float* out;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t begin = segments.begin(i);
    const int64_t end = segments.end(i);
    const int64_t step = segments.heads;
    float top = -3.4e38F;  // Finite, so that scores which are all -infinity give zeros.
    for (int64_t k = begin; k < end; k += step) top = fmaxf(top, scores[k]);
    float sum = 0;
    for (int64_t k = begin; k < end; k += step) sum += expf(scores[k] - top);
    for (int64_t k = begin; k < end; k += step) out[k] = sum == 0 ? 0 : expf(scores[k] - top) / sum;
  }
};

struct SoftmaxGradient {
  EdgeSegments segments;
  const float* softmax;
  const float* grad;
  float* out;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t begin = segments.begin(i);
    const int64_t end = segments.end(i);
    float mean = 0;
    for (int64_t k = begin; k < end; k += segments.heads) mean += softmax[k] * grad[k];
    for (int64_t k = begin; k < end; k += segments.heads) out[k] = softmax[k] * (grad[k] - mean);
  }
};

/// The rows `ids`, or all rows, of a float32 or bfloat16 matrix.
struct TypedRows {
  void* data;
  bool bfloat16;
  const NodeId* ids;

  HINDSIGHT_ANYWHERE int64_t place(int64_t i, int64_t width) const {
    return ids != nullptr ? (ids[i / width] * width) + (i % width) : i;
  }
};

/// A gather or a scatter, for one element that is moved. It rounds to nearest, ties to even.
struct MoveRows {
  TypedRows from;
  TypedRows to;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t source = from.place(i, width);
    const uint32_t bits = from.bfloat16
                              ? uint32_t{static_cast<const uint16_t*>(from.data)[source]} << 16U
                              : bits_of(static_cast<const float*>(from.data)[source]);
    if (!to.bfloat16) {
      memcpy(static_cast<float*>(to.data) + to.place(i, width), &bits, sizeof(bits));
      return;
    }
    const bool nan = (bits & 0x7fffffffU) > 0x7f800000U;  // Rounding could make it infinite.
    static_cast<uint16_t*>(to.data)[to.place(i, width)] =
        nan ? 0x7fc0U : (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
  }

  HINDSIGHT_ANYWHERE static uint32_t bits_of(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
  }
};

/// Adds one row of a sparse matrix to a dense one.
struct Densify {
  CsrView matrix;
  float* out;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t row) const {
    for (EdgeId e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e) {
      out[(row * width) + matrix.columns[e]] += matrix.values != nullptr ? matrix.values[e] : 1.0F;
    }
  }
};

/// What dropout and noise work on. Both draw the bits that the CPU kernels draw.
struct RandomRows {
  const float* x;
  float* out;
  int64_t width;
  float strength;
  RandomKey key;
};

struct Dropout : RandomRows {
  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const bool dropped = RowBits(key, i / width).at(i % width) < dropout_threshold(strength);
    out[i] = dropped ? 0 : x[i] * dropout_scale(strength);
  }
};

struct AddNoise : RandomRows {
  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const RowBits bits(key, i / width);
    const int64_t half = (width + 1) / 2;
    const int64_t pair = i % width % half;
    const float radius = sqrtf(-2 * strength * strength * logf(uniform(bits.at(pair))));
    const float angle = 2 * std::numbers::pi_v<float> * uniform(bits.at(half + pair));
    out[i] = x[i] + (radius * (i % width < half ? cosf(angle) : sinf(angle)));
  }

  HINDSIGHT_ANYWHERE static float uniform(uint32_t bits) {
    return (static_cast<float>(bits >> 9U) + 0.5F) * 0x1.0p-23F;
  }
};

using Element = std::variant<AddNeighbors, PickNeighbors, CreditWinners, Softmax, SoftmaxGradient,
                             MoveRows, Densify, Dropout, AddNoise, SumMessages, PickMessages,
                             SpreadRows, WeighEnds, DotEnds>;

}  // namespace hindsight::device
