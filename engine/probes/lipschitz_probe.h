#pragma once

#include <optional>
#include <vector>

#include <hindsight/engine/model/scalable_gnn.h>

namespace hindsight {

/// Estimates how much each layer can magnify an error in its input rows: the spectral norm of its
/// Jacobian, in evaluation mode, on a few nodes of a graph. It needs no histories: past the first
/// layer, own rows stand in for the halo's.
class LipschitzProbe {
 public:
  /// Empty for a first layer on sparse features, and for a layer whose result is not finite.
  static std::vector<std::optional<double>> estimate(ScalableGNN& model,
                                                     const EvalSubgraphLoader& loader);

 private:
  static std::optional<double> of_layer(ScalableGNN& model, int layer, const at::Tensor& input,
                                        Batch& batch);
};

}  // namespace hindsight
