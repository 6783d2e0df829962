#pragma once

#include <hindsight/engine/graph/clustered_graph.h>
#include <hindsight/engine/prepare/planner.h>

namespace hindsight {

/// A stored dataset as loaders read it, with `labels` and `splits` put in its order.
ClusteredGraph stored_graph(const PlacedDataset& placed, const GraphSource& source, Labels labels,
                            Splits splits, const Reporter& reporter);

}  // namespace hindsight
