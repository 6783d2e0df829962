#pragma once

#include <functional>
#include <span>

#include <hindsight/core/graph.h>

namespace hindsight {

/// Some edges of a graph. `weights` is empty in every chunk or in none, and so is `attributes`.
struct EdgeChunk {
  std::span<const NodeId> sources;
  std::span<const NodeId> targets;
  std::span<const float> weights;
  std::span<const float> attributes;  ///< A row per edge, of one width in all chunks.
};

/// Hands every edge to its argument, a chunk at a time. It is run twice, and must give the same
/// edges both times; so a reader never holds the edge list.
using EdgeStream = std::function<void(const std::function<void(const EdgeChunk&)>&)>;

/// The graph of exactly these edges, loops and repeats included, with each row sorted by source,
/// then by attributes, then by weight.
Graph build_graph(NodeId num_nodes, const EdgeStream& edges);
Graph build_graph(NodeId num_nodes, const EdgeChunk& edges);

/// Every edge once in each direction, with sorted rows. Loops stay, once. Where a pair of nodes is
/// listed more than once, in either direction, with equal attributes, its largest weight holds.
Graph to_undirected(Graph graph);

/// The undirected graph with no loops, repeats, weights or attributes.
Graph to_simple(const Graph& graph);

/// Whether `graph` is symmetric with sorted rows, no loops and at most one edge from a node to
/// another. It may have weights and attributes.
bool is_simple(const Graph& graph);

}  // namespace hindsight
