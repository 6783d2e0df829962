#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/core/csr.h>
#include <hindsight/core/degrees.h>
#include <hindsight/core/node_set.h>

namespace hindsight {

/// Every edge into a batch's own nodes. Rows are own nodes; the columns of `inner` are own nodes
/// and those of `outer` halo nodes, each numbered from 0.
struct Adjacency {
  Csr inner;
  Csr outer;
  bool symmetric = false;  ///< Whether `inner` serves as its own transpose.
  bool distinct = false;   ///< Whether it is certain that no edge is listed twice.
  /// Empty unless the EdgeRules ask for them. They lie row by row, and within a row the inner edges
  /// come before the outer ones.
  EdgeAttributes attributes;
  float mean_log_degree = 0;  ///< The mean of log(1 + in-degree) over the whole graph.
  /// Only for a sample whose weights are not normalised: each row's number of edges in the graph,
  /// divided by the number drawn.
  std::vector<float> sum_scales;
};

/// Visits the edges into the rising `ranges`, in order and in short pieces. Ranges that lie close
/// together cost `graph` one read.
void for_each_piece(const Topology& graph, std::span<const NodeRange> ranges,
                    const std::function<void(NodeRange nodes, EdgeBlock edges)>& visit);

/// The rising `nodes` and their in-neighbours.
NodeSet with_neighbors(const Topology& graph, std::span<const NodeId> nodes);
/// The rising nodes `own`, which need not be whole clusters, with their halo.
BatchNodes batch_of(const Topology& graph, std::span<const NodeId> own);

/// Cuts batches' adjacencies out of a graph. One thread at a time may call `build`.
class AdjacencyBuilder {
 public:
  /// If `graph` holds only some rows of the whole graph, pass the whole graph's `degrees`, measured
  /// under the same `rules`.
  AdjacencyBuilder(std::shared_ptr<const Topology> graph, const EdgeRules& rules,
                   std::shared_ptr<const Degrees> degrees = nullptr);

  Adjacency build(const BatchNodes& batch);

  const std::shared_ptr<const Degrees>& degrees() const { return degrees_; }

 private:
  struct Piece;

  void count_edges(const Piece& piece, Adjacency& adjacency) const;
  void copy_edges(const Piece& piece, Adjacency& adjacency) const;
  void weigh_edges(const Piece& piece, Adjacency& adjacency) const;
  void copy_attributes(const Piece& piece, Adjacency& adjacency) const;
  bool gains_loop(const EdgeBlock& edges, int64_t row, NodeId node) const;

  std::shared_ptr<const Topology> graph_;
  EdgeRules rules_;
  std::shared_ptr<const Degrees> degrees_;
  // Each node's place in the current batch, own nodes first. Never cleared: a batch sets every
  // entry that it reads.
  std::vector<NodeId> place_;
};

}  // namespace hindsight
