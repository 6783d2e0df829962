#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <hindsight/core/batching.h>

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

}  // namespace hindsight
