#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <hindsight/core/ids.h>

// How a graph is cut into batches, and what a batch holds.

namespace hindsight {

/// The clusters of a graph whose nodes are numbered so that each cluster is one range.
struct Clusters {
  /// Where each cluster starts, and the number of nodes. No cluster is empty.
  std::vector<NodeId> offsets{0};

  int32_t count() const { return static_cast<int32_t>(std::ssize(offsets) - 1); }
  NodeId num_nodes() const { return offsets.back(); }
  NodeRange nodes(int32_t cluster) const { return {offsets[cluster], offsets[cluster + 1]}; }
  int32_t cluster_of(NodeId node) const {
    return static_cast<int32_t>(std::ranges::upper_bound(offsets, node) - offsets.begin() - 1);
  }
};

enum class Batching : uint8_t {
  kRegroup,  ///< Each epoch draws new groups of clusters.
  /// Consecutive clusters, which the partitioner has shuffled; each epoch shuffles the batches.
  /// Inference has the same batches, so one layout on disk serves both.
  kFixed,
  kInOrder,  ///< The batches of kFixed, never shuffled. For inference.
  /// As kRegroup, but each batch gets a like share of every class, and of the training nodes.
  kBalanced,
};

/// What an epoch does with clusters that hold no training node. Under kFixed and kInOrder this
/// applies to whole batches.
enum class Unlabeled : uint8_t {
  kKeep,  ///< They are batched like any other.
  /// Those that a training node depends on form batches of their own, which only refresh histories.
  kRefresh,
  kSkip,  ///< They are left to layer-wise inference.
};

/// The nodes of one batch. Every list rises.
struct BatchNodes {
  std::vector<int32_t> clusters;
  std::vector<NodeRange> ranges;  ///< The nodes of each of `clusters`.
  std::vector<NodeId> own;        ///< The same nodes, one by one.
  std::vector<NodeId> halo;       ///< Their in-neighbours outside the batch.
};

/// How the nodes of a sample choose among their neighbours. Each node's choice is uniform in both.
enum class Sampler : uint8_t {
  /// They favour the same ones, so a sample has fewer nodes (after LABOR; Balın and Çatalyürek,
  /// 2023).
  kLabor,
  kIndependent,
};

struct SamplingOptions {
  /// The neighbours drawn for a node in each hop, from the seeds outwards; -1 for all.
  std::vector<int64_t> fanout;
  bool replace = false;  ///< Draws with replacement, so that a neighbour may come twice.
  /// Keeps every edge between the nodes that were drawn, and takes degrees from that subgraph.
  bool induced = false;
  Sampler sampler = Sampler::kLabor;  ///< Draws with replacement are always independent.
};

/// What a model needs done to a graph's edges before it sees them.
struct EdgeRules {
  bool self_loops = false;  ///< Gives each node that has no loop one of weight 1.
  /// Divides each weight by the square roots of the whole-graph weighted in-degrees of its ends.
  bool normalize = false;
  bool attributes = false;  ///< Gives batches their edges' attributes. An added loop's are zero.

  bool operator==(const EdgeRules&) const = default;
};

}  // namespace hindsight
