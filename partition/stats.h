#pragma once

#include <cstdint>

#include <hindsight/core/graph.h>
#include <hindsight/partition/partition.h>

namespace hindsight {

/// How good a partition is. A cluster's halo is the nodes outside it that have an edge into it.
/// A ratio of nothing to nothing is 0.
struct PartitionStats {
  int32_t parts = 0;      ///< Clusters, none of them empty.
  EdgeId cut_edges = 0;   ///< Directed edges between clusters: an undirected one counts twice.
  double edge_cut = 0;    ///< `cut_edges` over all edges but loops.
  double mean_halo = 0;   ///< Nodes in a cluster's halo.
  NodeId max_halo = 0;    ///< Nodes in the largest halo.
  double halo_ratio = 0;  ///< Halo nodes over own nodes, each summed over the clusters.
  double boundary = 0;    ///< The fraction of nodes that another cluster reads.
  NodeId smallest = 0;    ///< Nodes in the smallest cluster.
  NodeId largest = 0;     ///< Nodes in the largest cluster.
  double balance = 0;     ///< `largest` over the mean size: 1 is perfect.
  // Where ranks divide the clusters.
  double rank_cut = 0;         ///< As `edge_cut`, for the edges between ranks.
  double rank_share = 1;       ///< The largest fraction of the nodes that one owns.
  double rank_edge_share = 1;  ///< The same of the edges.
};

/// Measures `partition` on the graph that it was made from, not the permuted one. It reads a
/// symmetric graph once, and a directed one as often as it takes to hold only a few ids a node.
PartitionStats partition_stats(const Topology& original, const Partition& partition);

/// The same figures for a graph that is in cluster order already, in one quick pass.
PartitionStats partition_stats(const Topology& permuted, const Clusters& clusters);

}  // namespace hindsight
