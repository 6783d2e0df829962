#pragma once

#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/history/row_store.h>

namespace hindsight {

/// Which nodes a history keeps, and in which of its rows: a leading block of each cluster.
class HistoryLayout {
 public:
  /// A row for every node of the clusters that `grouping` owns.
  static HistoryLayout own_nodes(const ClusterBatches& grouping) { return {grouping, false}; }
  /// Rows only for the nodes that another cluster may read, which is all that training needs.
  static HistoryLayout shared_nodes(const ClusterBatches& grouping) { return {grouping, true}; }

  int64_t rows() const { return first_row_.back(); }
  /// Whether every own node has a row.
  bool keeps_all() const { return rows() == own_nodes_; }
  const Clusters& clusters() const { return clusters_; }

  /// Where the kept own rows of `batch` go. Blocks that touch are merged.
  std::vector<RowBlock> blocks(const BatchNodes& batch) const;
  /// The rows of `nodes`, which must rise. Throws InputError for a node that is not kept.
  std::vector<NodeId> rows_of(std::span<const NodeId> nodes) const;
  /// With -1 for the nodes that are not kept.
  std::vector<NodeId> row_of_each_node() const;

 private:
  HistoryLayout(const ClusterBatches& grouping, bool only_shared);

  NodeId kept(int64_t cluster) const { return first_row_[cluster + 1] - first_row_[cluster]; }

  Clusters clusters_;
  std::vector<NodeId> first_row_{0};
  NodeId own_nodes_;
};

}  // namespace hindsight
