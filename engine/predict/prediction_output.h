#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/storage/resources.h>
#include <hindsight/engine/storage/workload.h>
#include <hindsight/io/stored/row_sorter.h>

namespace hindsight {

/// The rows of the result that each node fills.
class Destinations {
 public:
  /// `nodes` are in the user's numbering; without them, every node has a row.
  Destinations(const ClusteredGraph& graph, const std::optional<std::vector<NodeId>>& nodes);

  template <typename Visit>
  void for_each_row(NodeId node, const Visit& visit) const {
    const NodeId id = graph_->user_id(node);
    if (all_) visit(id);
    for (const auto& [same, row] : std::ranges::equal_range(rows_, id, {}, &Entry::first))
      visit(row);
  }

  /// Those that were asked for, rising, in the graph's numbering.
  std::vector<NodeId> nodes() const;

 private:
  using Entry = std::pair<NodeId, int64_t>;
  const ClusteredGraph* graph_;
  bool all_;
  std::vector<Entry> rows_;
};

/// One result on its way from the order of clusters into the user's.
class PredictionOutput {
 public:
  PredictionOutput(int64_t rows, int64_t width, int64_t budget);

  void add_to(Workload& work) const;
  /// This and `destinations` must outlive the receiver.
  InferenceOptions::Receiver open(const Destinations& destinations, const Resources& resources);
  /// Null on all ranks but the first.
  const std::shared_ptr<RowSorter>& sorter() const { return sorter_; }

 private:
  void add(const Destinations& destinations, std::span<const NodeId> nodes,
           std::span<const float> values) const;
  int64_t bytes() const { return 4 * rows_ * width_; }

  int64_t rows_;
  int64_t width_;
  int64_t memory_;
  std::shared_ptr<RowSorter> sorter_;
};

}  // namespace hindsight
