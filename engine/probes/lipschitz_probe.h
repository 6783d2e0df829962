#pragma once

#include <optional>
#include <vector>

#include <hindsight/engine/model/scalable_gnn.h>

namespace hindsight {

/// Estimates how much each layer can magnify an error in its input rows: the spectral norm of its
/// Jacobian, in evaluation mode, on a few nodes of a graph. It needs no histories: past the first
/// layer, own rows stand in for the halo's.
/// A first layer on sparse features has none, and nor has a layer whose result is not finite.
std::vector<std::optional<double>> lipschitz_estimates_of(ScalableGNN& model,
                                                          const EvalSubgraphLoader& loader);

}  // namespace hindsight
