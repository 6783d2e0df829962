#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <hindsight/core/graph.h>
#include <hindsight/io/dataset.h>

// Streams hand over a graph in pieces that fit the processor's cache, however skewed it is.

namespace hindsight {

inline constexpr int64_t kPieceValues = int64_t{1} << 16;

using TakeEdges = std::function<void(const EdgeChunk&)>;
using TakeFeatures = std::function<void(std::span<const NodeId> nodes, const Features& rows)>;

/// Edges that are being collected into a piece.
struct EdgePiece {
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  std::vector<float> weights;
  std::vector<float> attributes;

  EdgeChunk chunk() const { return {sources, targets, weights, attributes}; }
  void clear() {
    sources.clear();
    targets.clear();
    weights.clear();
    attributes.clear();
  }
};

/// The rows from `first` on that make up a piece: at least one.
NodeRange next_dense_piece(NodeId rows, int64_t width, NodeId first);
NodeRange next_sparse_piece(std::span<const EdgeId> offsets, NodeId first);

std::vector<NodeId> ids_in(NodeRange range);

/// Passes edges on to `take` with each node under its entry of `ids`. Both must outlive it.
TakeEdges renumbering(std::span<const NodeId> ids, const TakeEdges& take);

/// Visits the entries of the CSR rows from `first_row` on, cutting long rows. `rows` gives each
/// entry's row.
void for_each_entry_piece(
    std::span<const EdgeId> offsets, NodeId first_row,
    const std::function<void(EdgeId first, std::span<const NodeId> rows)>& visit);

void stream_graph(const Graph& graph, const TakeEdges& take);

}  // namespace hindsight
