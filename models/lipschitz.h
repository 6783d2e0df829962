#pragma once

#include <functional>

#include <hindsight/engine/model/scalable_gnn.h>

namespace hindsight {

/// Keeps a function smooth, so that a stale input does less harm (Fey et al., 2021).
struct LipschitzPenalty {
  double weight = 1;   ///< 0 turns it off.
  double noise = 0.1;  ///< The standard deviation of the noise on the input.

  /// Whether the ready-made models penalise `layer`: in training, all but the first and the last.
  bool applies(const ScalableGNN& model, int layer) const;

  /// In training, adds to the loss the mean distance between `output`, which is `function(input)`,
  /// and `function(input + noise)`, times `weight` over the model's number of histories. Gradient
  /// flows through both. The second call leaves running statistics alone.
  void add(const ScalableGNN& model, LayerState& state, const torch::Tensor& input,
           const torch::Tensor& output,
           const std::function<torch::Tensor(const torch::Tensor&)>& function) const;
};

}  // namespace hindsight
