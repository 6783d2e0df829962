#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/core/graph.h>

namespace hindsight {

inline bool redraws_groups(Batching batching) {
  return batching == Batching::kRegroup || batching == Batching::kBalanced;
}

/// The training nodes of each cluster.
struct ClusterLabels {
  std::vector<int32_t> counts;
  std::vector<int32_t> main_classes;  ///< The most frequent among them; -1 if there are none.

  /// `training` rises. `classes` has an entry per node, or is empty if classes are not exclusive.
  static ClusterLabels of(const Clusters& clusters, std::span<const NodeId> training,
                          std::span<const int32_t> classes);
};

struct GroupingOptions {
  int64_t batch_size = 1;  ///< Clusters in a batch; the last batch of a grouping may have fewer.
  Batching batching = Batching::kRegroup;
  uint64_t seed = 0;
  /// Without labels, kBalanced acts as kRegroup, and `unlabeled` as kKeep.
  std::shared_ptr<const ClusterLabels> labels;
  Unlabeled unlabeled = Unlabeled::kKeep;
  int64_t reach = 1;  ///< For kRefresh: the hops that matter, one for each history.
};

/// The rising clusters of a batch.
using ClusterGroup = std::vector<int32_t>;

/// All clusters of this rank, those that an epoch trains on, and those whose histories it only
/// refreshes. Each list rises.
struct ClusterRoles {
  std::vector<int32_t> all;
  std::vector<int32_t> trained;
  std::vector<int32_t> refreshed;

  /// Only on several ranks: over how many batches each rank spreads the clusters of each list.
  struct Steps {
    int64_t all = 0;
    int64_t trained = 0;
    int64_t refreshed = 0;
  };
  std::optional<Steps> steps;
};

/// The batches of an epoch, in the order in which they run. Every epoch has equally many,
/// and so has every rank, for which some may be empty.
std::vector<ClusterGroup> draw_groups(const ClusterRoles& roles, const GroupingOptions& options,
                                      int64_t epoch);

/// Throws InputError unless no cluster is empty and together they cover exactly `num_nodes` nodes.
void check_clusters(const Clusters& clusters, NodeId num_nodes);

/// How ranks divide a graph's clusters, as one of them sees it.
struct ClusterShare {
  int rank = 0;
  int ranks = 1;
  std::vector<int32_t> owners;  ///< The rank that owns each cluster.
  /// Replaces each value by the largest on any rank.
  std::function<void(std::span<NodeId>)> largest;
};

/// Which clusters form each batch of each epoch, and which rows that batch reads from outside.
/// All of it is known before the epoch starts, and none depends on where the rows are stored.
/// Immutable, and safe to share between threads.
class ClusterBatches {
 public:
  using Group = ClusterGroup;

  /// Reads `graph` once, and keeps no reference to it.
  ClusterBatches(const Topology& graph, const Clusters& clusters, const GroupingOptions& options);
  /// Reads only the edges of this rank's clusters, and holds its part of each batch. A batch then
  /// has at least as many clusters as there are ranks.
  ClusterBatches(const Topology& graph, Clusters clusters, const GroupingOptions& options,
                 ClusterShare share);

  /// The same clusters, batched in another way.
  ClusterBatches with(const GroupingOptions& options) const;

  const Clusters& clusters() const { return clusters_; }
  const GroupingOptions& options() const { return options_; }
  bool divided() const { return halos_->share.ranks > 1; }  ///< Whether ranks share the clusters.
  bool owns(int32_t cluster) const { return halos_->share.owners[cluster] == halos_->share.rank; }
  NodeId own_nodes() const { return halos_->own_nodes; }
  int64_t num_batches() const { return num_batches_; }
  /// How many of a batch's clusters a rank has, on average.
  int64_t clusters_per_rank() const {
    return std::max<int64_t>(options_.batch_size / halos_->share.ranks, 1);
  }

  /// The clusters of each batch of an epoch, in the order in which they run.
  std::vector<Group> groups(int64_t epoch) const;
  BatchNodes nodes(const Group& group) const;

  /// The most own and halo nodes in any batch of any epoch: exact for fixed groups, and a bound
  /// from the largest clusters where groups are redrawn.
  int64_t max_own() const { return max_own_; }
  int64_t max_halo() const { return max_halo_; }
  /// Whether a batch may read rows from outside itself. All ranks get the same answer.
  bool has_halos() const { return (divided() ? shared_nodes() : max_halo_) > 0; }

  /// The edges into the nodes of `group`.
  EdgeId num_edges(const Group& group) const;

  /// How many of the first nodes of `cluster` a history must keep, so that it has all those that
  /// other clusters read.
  NodeId shared_prefix(int32_t cluster) const { return halos_->shared_prefix[cluster]; }
  /// The sum of shared_prefix over all clusters, also those of other ranks.
  NodeId shared_nodes() const { return halos_->shared_nodes; }
  /// The places, among a batch's own nodes, of the nodes in its clusters' shared prefixes.
  std::vector<int64_t> shared_rows(const BatchNodes& batch) const;

 private:
  struct Halos {
    std::vector<std::vector<NodeId>> of_cluster;
    std::vector<EdgeId> edges;
    std::vector<NodeId> shared_prefix;
    ClusterShare share;
    NodeId own_nodes = 0;
    NodeId shared_nodes = 0;
  };

  static Halos find_halos(const Topology& graph, const Clusters& clusters, ClusterShare share);
  int64_t steps_for(const std::function<bool(int32_t)>& chosen) const;
  void assign_roles();
  void refresh_within_reach(std::vector<bool> has_role);
  void measure_batches();

  Clusters clusters_;
  GroupingOptions options_;
  std::shared_ptr<const Halos> halos_;
  ClusterRoles roles_;
  int64_t num_batches_ = 0;
  int64_t max_own_ = 0;
  int64_t max_halo_ = 0;
};

}  // namespace hindsight
