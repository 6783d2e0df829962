#pragma once

// Our own device kernels, each as a function of one element's index. A GPU and the host run this
// same code, so the tests reach all of it without a GPU. Every index and offset is 64-bit, and no
// two elements write the same place: there are no atomics, and results are reproducible.

#include <cstdint>
#include <string_view>
#include <variant>

#include <hindsight/core/ids.h>
#include <hindsight/kernels/device/batch_elements.h>
#include <hindsight/kernels/device/class_elements.h>
#include <hindsight/kernels/device/folds.h>
#include <hindsight/kernels/device/norm_elements.h>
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

/// Dropout of one entry of a sparse matrix. One that is dropped stays, as a zero.
struct SparseDropout {
  const NodeId* rows;
  const NodeId* columns;
  const float* values;  ///< Null if all are 1.
  float* out;
  Dropping dropping;

  HINDSIGHT_ANYWHERE void operator()(EdgeId e) const {
    Floats<1> value = load_lane_or<1>(values, e, 1.0F);
    dropping.apply(value, rows[e], columns[e]);
    out[e] = value[0];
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

/// The keys that LayerState::next_key gives in a step, each followed by the two that
/// ScalableGNN::dropout makes of it.
struct DeriveKeys {
  static constexpr int64_t kParts = 3;
  static constexpr int64_t kPerLayer = 8 * kParts;

  RandomKey step;
  RandomKey* out;

  constexpr RandomKey at(int64_t i) const {
    constexpr std::string_view kOwn = "own";
    constexpr std::string_view kHalo = "halo";
    const RandomKey key = step.with(i / kPerLayer).with(i % kPerLayer / kParts);
    return i % kParts == 0 ? key : key.with(i % kParts == 1 ? kOwn : kHalo);
  }

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const { out[i] = at(i); }
};

using Element =
    std::variant<Folded<SumRows<1>>, Folded<SumRows<kWide>>, Folded<SumRows<kWide, kPlainSum>>,
                 Folded<SumRows<kWide, kPickedSum>>, Folded<SumRows<kWide, kScaledSum>>,
                 Folded<SumRows<kWide, kWeightedSum>>, Folded<PickRows>, Folded<CreditWinners>,
                 Folded<SoftmaxTotals>, Folded<SpreadSoftmax>, Folded<SpreadSoftmaxGradient>,
                 Folded<SpreadRows>, Folded<SpreadGroups>, DotEnds, MoveRows<1>, MoveRows<kWide>,
                 EndSum<1>, EndSum<kWide>, SumChunks<PassGradient<1>>,
                 SumChunks<PassGradient<kWide>>, JoinChunks<StoreTotals>, SumChunks<Moments<1>>,
                 SumChunks<Moments<kWide>>, JoinChunks<SettleNorm>, SettleNorm,
                 SumChunks<NormSums<1>>, SumChunks<NormSums<kWide>>, JoinChunks<StoreNormSums>,
                 NormGradient<1>, NormGradient<kWide>, RowDistances, ScaleDifferences<1>,
                 ScaleDifferences<kWide>, SumChunks<CrossEntropy>, CrossEntropyGradient, BestClass,
                 Densify, SparseDropout, DropEdge, AddNoise, DeriveKeys, ListEdge, PutInnerFirst,
                 FindOffset, DivideBySize, CountDraws, DrawEdges, MarkNewNodes, NumberSources>;

}  // namespace hindsight::device
