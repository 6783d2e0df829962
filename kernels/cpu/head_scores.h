#pragma once

// Vectorised primitives on attention's numbers per edge and head, several heads at a time. Like
// those of simd.h, each runs on the calling thread and checks nothing.

#include <span>

#include <hindsight/kernels/cpu/matrix.h>

namespace hindsight::cpu {

/// The edges into one node. An edge scores `leaky_relu(of_sources[source] + of_target)`. All rows
/// here and below have a column per head, and lie one after another.
struct IncomingScores {
  std::span<const NodeId> sources;
  ConstMatrix of_sources;
  const float* of_target;
  float negative_slope;
};

/// Writes a row per edge.
void softmax_scores(const IncomingScores& scores, float* softmax);

/// `weights` is the softmax after dropout. Turns `grad`, a row per edge, from the gradient of the
/// weights into that of the sums inside the leaky ReLU. `total` gets the sum of those rows.
void differentiate_softmax(const IncomingScores& scores, const float* softmax, const float* weights,
                           float* grad, float* total);

}  // namespace hindsight::cpu
