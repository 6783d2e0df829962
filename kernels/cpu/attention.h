#pragma once

#include <hindsight/core/random.h>
#include <hindsight/kernels/cpu/edge_walk.h>

namespace hindsight::cpu {

/// What both passes of attention share. The matrices have a column per head, and the forward pass
/// fills them.
struct Attention {
  EdgeView by_target;
  NodeRows x;
  Heads heads;
  const float* att_source;
  const float* att_target;
  float negative_slope;
  Matrix source_scores;  ///< Per own and halo node.
  Matrix target_scores;  ///< Per own node.
  Matrix softmax;        ///< Per edge.
  Matrix weights;        ///< Per edge: the softmax after dropout. Without dropout, the same matrix.
};

void attention_forward(const Attention& job, float dropout, RandomKey key, Matrix out);

/// A gradient that is absent is not computed. Those of the two vectors are one row each.
struct AttentionGradients {
  Matrix own;
  Matrix halo;
  Matrix att_source;
  Matrix att_target;
};

void attention_backward(const Attention& job, EdgeView by_source, ConstMatrix grad,
                        const AttentionGradients& gradients);

}  // namespace hindsight::cpu
