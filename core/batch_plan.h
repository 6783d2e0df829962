#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <hindsight/core/grouping.h>
#include <hindsight/core/topology.h>

namespace hindsight {

/// The nodes of one batch. Every list rises.
struct BatchNodes {
  std::vector<int32_t> clusters;
  std::vector<NodeRange> ranges;  ///< The nodes of each of `clusters`.
  std::vector<NodeId> own;        ///< The same nodes, one by one.
  std::vector<NodeId> halo;       ///< Their in-neighbours outside the batch.
};

/// Which clusters form each batch of each epoch, and which rows that batch reads from outside.
/// All of it is known before the epoch starts, and none depends on where the rows are stored.
/// Immutable, and safe to share between threads.
class BatchPlan {
 public:
  using Group = ClusterGroup;

  /// Reads `graph` once, and keeps no reference to it.
  BatchPlan(const Topology& graph, Clusters clusters, const PlanOptions& options);

  /// The same clusters, batched in another way.
  BatchPlan with(const PlanOptions& options) const;

  const Clusters& clusters() const { return clusters_; }
  const PlanOptions& options() const { return options_; }
  int64_t num_batches() const { return num_batches_; }
  /// How many clusters an epoch trains on.
  int64_t trained_clusters() const { return std::ssize(roles_.trained); }

  /// The clusters of each batch of an epoch, in the order in which they run.
  std::vector<Group> groups(int64_t epoch) const;
  BatchNodes nodes(const Group& group) const;

  /// The most own and halo nodes in any batch of any epoch: exact for fixed groups, and a bound
  /// from the largest clusters where groups are redrawn.
  int64_t max_own() const { return max_own_; }
  int64_t max_halo() const { return max_halo_; }

  /// The edges into the nodes of `group`.
  EdgeId num_edges(const Group& group) const;

  /// The length of the shortest prefix of `cluster` that holds all its nodes that others read.
  NodeId shared_prefix(int32_t cluster) const { return halos_->shared_prefix[cluster]; }
  /// The places of those prefixes among a batch's own nodes.
  std::vector<int64_t> shared_rows(const BatchNodes& batch) const;

 private:
  struct Halos {
    std::vector<std::vector<NodeId>> of_cluster;
    std::vector<EdgeId> edges;
    std::vector<NodeId> shared_prefix;
  };

  static Halos find_halos(const Topology& graph, const Clusters& clusters);
  void assign_roles();
  void measure_batches();

  Clusters clusters_;
  PlanOptions options_;
  std::shared_ptr<const Halos> halos_;
  ClusterRoles roles_;
  int64_t num_batches_ = 0;
  int64_t max_own_ = 0;
  int64_t max_halo_ = 0;
};

}  // namespace hindsight
