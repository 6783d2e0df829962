#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include <hindsight/core/graph.h>
#include <hindsight/core/reporter.h>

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

/// A node of an undirected graph, which may stand for many. It is not its own neighbour.
struct WeightedRow {
  NodeId node = 0;
  int32_t weight = 1;
  std::span<const NodeId> neighbors;
  std::span<const int32_t> edge_weights;  ///< Empty if all are 1.
};

using RowVisitor = std::function<void(const WeightedRow&)>;

/// One pass over a graph: hands over every row, in order.
using RowPass = std::function<void(const RowVisitor&)>;

/// Reads a symmetric graph row by row, without its weights, its loops and the repeats in its sorted
/// rows. Each pass reports its progress as `task`. All three arguments must outlive the result.
RowPass rows_of(const Topology& graph, const Reporter& reporter, std::string_view task);

}  // namespace hindsight
