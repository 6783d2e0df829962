#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/core/clusters.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/reporter.h>

namespace hindsight {

/// A graph's nodes in clusters, and the numbering that makes each cluster one range.
///
/// Within a cluster, the nodes that another cluster reads come first, then the rest, each in their
/// old order. A history can then keep one leading block of each cluster and nothing else.
struct Partition {
  Clusters clusters;
  std::vector<NodeId> old_id;  ///< Indexed by new id.
  std::vector<NodeId> new_id;  ///< Indexed by old id: the inverse of `old_id`.
};

/// The partition that puts node `v` in part `part_of[v]`. Parts without nodes are left out.
/// Like all here that takes a Topology, it reads the edges in order and holds only a block of them.
Partition make_partition(const Topology& graph, const std::vector<int32_t>& part_of,
                         const Reporter& reporter = {});

/// Cuts `graph` with METIS k-way. METIS sees a symmetric copy without loops, repeats or weights.
/// More parts than nodes are clamped with a notice, and the result has fewer clusters than asked
/// for if METIS leaves a part empty.
///
/// The clusters come shuffled. METIS numbers neighbours alike, so the consecutive ones that form an
/// inference batch would hold few classes, and batch statistics would cancel their signal.
Partition metis(const Graph& graph, int64_t parts, uint64_t seed = 0,
                const Reporter& reporter = {});

/// Parts of equal size, to within a node, drawn at random: the control for an ablation.
Partition random_parts(const Topology& graph, int64_t parts, uint64_t seed = 0,
                       const Reporter& reporter = {});

/// A cluster for each connected component, in the order of their first nodes. For a set of small
/// graphs, these are the graphs, and no edge is cut.
Partition connected_components(const Topology& graph);

}  // namespace hindsight
