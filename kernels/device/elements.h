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
#include <hindsight/kernels/device/batch_elements.h>
#include <hindsight/kernels/device/folds.h>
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

/// The dot product of the rows at an edge's two ends, for one edge and head.
struct DotEnds {
  EdgeView by_target;
  const NodeId* targets;
  EntryRows at_sources;
  const float* at_targets;
  float* out;
  int64_t heads;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t head_width = at_sources.width / heads;
    const int64_t first = i % heads * head_width;
    const float* a = at_sources.of(by_target, i / heads) + first;
    const float* b = at_targets + (targets[i / heads] * at_sources.width) + first;
    float sum = 0;
    for (int64_t c = 0; c < head_width; ++c) sum += a[c] * b[c];
    out[i] = sum;
  }
};

HINDSIGHT_ANYWHERE inline uint32_t bits_of_float(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof(bits));
  return bits;
}

/// Rounds the bits of a float32 to the nearest bfloat16, with ties to even.
HINDSIGHT_ANYWHERE inline uint16_t to_bfloat16(uint32_t bits) {
  const bool nan = (bits & 0x7fffffffU) > 0x7f800000U;  // Rounding could make it infinite.
  return nan ? 0x7fc0U : (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
}

/// The rows `ids`, or all rows, of a float32 or bfloat16 matrix.
struct TypedRows {
  void* data;
  bool bfloat16;
  const NodeId* ids;

  HINDSIGHT_ANYWHERE int64_t place(int64_t i, int64_t width) const {
    return ids != nullptr ? (ids[i / width] * width) + (i % width) : i;
  }
};

/// A gather or a scatter, for one element that is moved.
struct MoveRows {
  TypedRows from;
  TypedRows to;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t source = from.place(i, width);
    const uint32_t bits = from.bfloat16
                              ? uint32_t{static_cast<const uint16_t*>(from.data)[source]} << 16U
                              : bits_of_float(static_cast<const float*>(from.data)[source]);
    if (to.bfloat16) {
      static_cast<uint16_t*>(to.data)[to.place(i, width)] = to_bfloat16(bits);
    } else {
      memcpy(static_cast<float*>(to.data) + to.place(i, width), &bits, sizeof(bits));
    }
  }
};

/// `out = activation(sum + bias) + residual`, for one element. Null stands for what is absent.
struct EndSum {
  const float* sum;
  const float* bias;
  bool relu;
  const float* residual;
  uint8_t* passed;  ///< Whether the ReLU let each element through.
  float* out;       ///< It may be `sum`.
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const float value = bias != nullptr ? sum[i] + bias[i % width] : sum[i];
    const bool stopped = relu && value <= 0;
    if (passed != nullptr) passed[i] = stopped ? 0 : 1;
    out[i] = (stopped ? 0 : value) + (residual != nullptr ? residual[i] : 0);
  }
};

/// The gradient of EndSum's `sum`, in the type that the products after it take.
struct PassGradient {
  const float* grad;
  const uint8_t* passed;
  void* out;
  bool bfloat16;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const float value = passed == nullptr || passed[i] != 0 ? grad[i] : 0;
    if (bfloat16) {
      static_cast<uint16_t*>(out)[i] = to_bfloat16(bits_of_float(value));
    } else {
      static_cast<float*>(out)[i] = value;
    }
  }
};

/// Adds one row of a sparse matrix to a dense one.
struct Densify {
  EdgeView matrix;
  const float* values;  ///< Null if all are 1.
  float* out;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t row) const {
    for (EdgeId e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e)
      out[(row * width) + matrix.ends[e]] += values != nullptr ? values[e] : 1.0F;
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

/// Dropout of one entry of a sparse matrix. One that is dropped stays, as a zero.
struct SparseDropout {
  const NodeId* rows;
  const NodeId* columns;
  const float* values;  ///< Null if all are 1.
  float* out;
  float probability;
  RandomKey key;

  HINDSIGHT_ANYWHERE void operator()(EdgeId e) const {
    const bool dropped = RowBits(key, rows[e]).at(columns[e]) < dropout_threshold(probability);
    out[e] = dropped ? 0 : (values != nullptr ? values[e] : 1.0F) * dropout_scale(probability);
  }
};

/// Marks one edge with 1 if it survives dropout, and scales its weight. A loop stays as it is.
struct DropEdge {
  const NodeId* sources;
  const NodeId* targets;
  const float* weights;  ///< Null, like `scaled`, if there are none.
  float* scaled;
  int64_t* marks;
  float probability;
  RandomKey key;

  HINDSIGHT_ANYWHERE void operator()(EdgeId e) const {
    const bool loop = sources[e] == targets[e];
    marks[e] = loop || edge_survives(key, e, probability) ? 1 : 0;
    if (weights != nullptr) scaled[e] = weights[e] * (loop ? 1 : dropout_scale(probability));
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

using Element =
    std::variant<Folded<SumRows<1>>, Folded<SumRows<4>>, Folded<PickRows>, Folded<CreditWinners>,
                 Folded<SoftmaxTotals>, Folded<SpreadSoftmax>, Folded<SpreadSoftmaxGradient>,
                 Folded<SpreadRows>, Folded<SpreadGroups>, DotEnds, MoveRows, EndSum, PassGradient,
                 Densify, Dropout, SparseDropout, DropEdge, AddNoise, ListEdge, PutInnerFirst,
                 FindOffset, DivideBySize, CountDraws, DrawEdges, MarkNewNodes, NumberSources>;

}  // namespace hindsight::device
