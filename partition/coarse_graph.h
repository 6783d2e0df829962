#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <hindsight/core/random.h>
#include <hindsight/partition/blocks.h>

namespace hindsight {

/// An undirected graph in CSR form whose nodes stand for groups of nodes, and its edges for the
/// edges between them.
struct CoarseGraph {
  std::vector<int32_t> node_weights;
  std::vector<int32_t> offsets{0};
  std::vector<NodeId> neighbors;
  std::vector<int32_t> edge_weights;

  NodeId num_nodes() const { return static_cast<NodeId>(node_weights.size()); }
  WeightedRow row(NodeId node) const;
};

/// Reads a coarse graph row by row, as the other rows_of reads a Topology.
RowPass rows_of(const CoarseGraph& graph, const Reporter& reporter, std::string_view task);

/// Renumbers `labels`, which are below their count, from 0 without gaps. Returns how many differ.
NodeId close_gaps(std::vector<int32_t>& labels);

/// The graph of the `groups`, in one pass. If more than `most_edges` undirected edges run between
/// groups, it is made from a uniform sample of at most that many: strong ties survive in
/// proportion, and most chance ones vanish. `most_edges` is below 2^30.
CoarseGraph contract(const RowPass& pass, std::span<const int32_t> group_of, NodeId groups,
                     int64_t most_edges, RandomKey key);

/// The subgraph of `nodes`, numbered in that order.
CoarseGraph induced_subgraph(const CoarseGraph& graph, std::span<const NodeId> nodes);

}  // namespace hindsight
