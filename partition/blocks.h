#pragma once

#include <functional>

#include <hindsight/core/graph.h>

namespace hindsight {

/// What a block of for_each_block aims at. A single row may be longer, and so may the first block
/// after a sudden rise in degree.
inline constexpr EdgeId kEdgesPerBlock = 1 << 20;

/// Reads the whole of `graph` in order, a range of nodes at a time.
void for_each_block(const Topology& graph,
                    const std::function<void(NodeRange, const EdgeBlock&)>& visit);

EdgeId count_edges(const Topology& graph);

/// A copy in RAM, without the weights.
Graph load_unweighted(const Topology& graph);

}  // namespace hindsight
