#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/reporter.h>
#include <hindsight/io/dataset.h>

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

/// The partition that puts node `v` in part `part_of[v]`. Parts without nodes are left out. Like
/// every function here that takes a Topology, it reads the edges in order and holds only a block of
/// them.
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

enum class Partitioner : uint8_t {
  kAuto,       ///< partition_graph takes METIS, unless its indices could overflow.
  kMetis,      ///< Holds the graph in RAM many times over.
  kStreaming,  ///< Reads the edges about a dozen times, and holds a few numbers a node.
  kRandom,
  kPropagation,  ///< As frugal as kStreaming, cuts more, and is quick for any number of parts.
};

struct PartitionOptions {
  int64_t parts = 1;
  Partitioner method = Partitioner::kMetis;
  uint64_t seed = 0;
  /// Whether to keep answers on disk, at four bytes a node, and to reuse them.
  bool cache = true;
  /// If empty: $HINDSIGHT_CACHE, else $XDG_CACHE_HOME/hindsight, else ~/.cache/hindsight.
  /// Partitions go into its subfolder `partitions`, which is safe to delete at any time.
  std::filesystem::path cache_dir;
  Reporter reporter;
  /// Gives kStreaming and kPropagation the edges both ways, if the graph is not symmetric. By
  /// default they are made in RAM.
  std::function<std::shared_ptr<const Topology>()> undirected;
};

/// Partitions `graph`, with the same result whether it is in RAM or on disk. Every method ignores
/// directions, weights and loops. The cache is keyed by topology, parts, seed, method and its
/// version, so it changes no result. A cache that is damaged or cannot be written costs a notice
/// and the time to recompute. Processes may share one.
///
/// kStreaming and kPropagation are cached only for large graphs in RAM, and leave no part empty.
/// They report the progress of each pass over the edges, and stop if the reporter throws.
Partition partition_graph(const Topology& graph, const PartitionOptions& options);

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
  double rank_edge_share = 1;  ///< The largest fraction of the edges that one owns.
};

/// Measures a graph that is in cluster order, in one pass.
PartitionStats partition_stats(const Topology& permuted, const Clusters& clusters);

/// `graph` in the partition's numbering, with sorted rows. Its edges keep all they have.
/// Throws InputError if the partition belongs to a graph of another size.
Graph permute(const Graph& graph, const Partition& partition);

/// `data` in the partition's numbering: edges, features, id features, labels and splits. `user_ids`
/// still leads back to the user's numbers, however often the nodes are renumbered. Separate graphs
/// to validate and test on are left as they are.
///
/// Move `data` in: dense rows then change places without a copy.
Dataset permute(Dataset data, const Partition& partition);

}  // namespace hindsight
