#include <algorithm>
#include <numeric>

#include <hindsight/core/error.h>
#include <hindsight/history/history_layout.h>

namespace hindsight {

HistoryLayout::HistoryLayout(const ClusterBatches& grouping, bool only_shared)
    : clusters_(grouping.clusters()), own_nodes_(grouping.own_nodes()) {
  for (int32_t cluster = 0; cluster < clusters_.count(); ++cluster) {
    const NodeId size =
        only_shared ? grouping.shared_prefix(cluster) : clusters_.nodes(cluster).size();
    first_row_.push_back(first_row_.back() + (grouping.owns(cluster) ? size : 0));
  }
}

std::vector<RowBlock> HistoryLayout::blocks(const BatchNodes& batch) const {
  std::vector<RowBlock> blocks;
  int64_t batch_row = 0;
  for (const int32_t cluster : batch.clusters) {
    const RowBlock block{batch_row, first_row_[cluster], kept(cluster)};
    batch_row += clusters_.nodes(cluster).size();
    if (block.count == 0) continue;
    if (!blocks.empty() && blocks.back().batch_row + blocks.back().count == block.batch_row &&
        blocks.back().store_row + blocks.back().count == block.store_row) {
      blocks.back().count += block.count;
    } else {
      blocks.push_back(block);
    }
  }
  return blocks;
}

std::vector<NodeId> HistoryLayout::rows_of(std::span<const NodeId> nodes) const {
  const auto is_row = [count = rows()](NodeId node) { return node >= 0 && node < count; };
  if (rows() == clusters_.num_nodes() && std::ranges::all_of(nodes, is_row))
    return {nodes.begin(), nodes.end()};
  const std::vector<NodeId>& starts = clusters_.offsets;
  std::vector<NodeId> rows;
  rows.reserve(nodes.size());
  auto next_start = starts.begin();
  for (const NodeId node : nodes) {
    if (node >= *next_start) next_start = std::upper_bound(next_start, starts.end(), node);
    const int64_t cluster = next_start - starts.begin() - 1;
    if (cluster < 0 || next_start == starts.end() || node - starts[cluster] >= kept(cluster)) {
      throw InputError("the history has no row for node {}: it was made for another graph", node);
    }
    rows.push_back(first_row_[cluster] + (node - starts[cluster]));
  }
  return rows;
}

std::vector<NodeId> HistoryLayout::row_of_each_node() const {
  std::vector<NodeId> rows(clusters_.num_nodes(), -1);
  for (int32_t cluster = 0; cluster < clusters_.count(); ++cluster) {
    const auto first = rows.begin() + clusters_.nodes(cluster).begin;
    std::iota(first, first + kept(cluster), first_row_[cluster]);
  }
  return rows;
}

}  // namespace hindsight
