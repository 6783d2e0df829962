#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <hindsight/engine/graph/batch.h>
#include <hindsight/engine/graph/graph_wiring.h>
#include <hindsight/history/history.h>

namespace hindsight {

class PulledGradient;
class ReadSchedule;
class SharedPull;
struct Route;

/// What a batch knows of those that follow it in its pass.
struct Lookahead {
  std::shared_ptr<const BatchNodes> next;     ///< Null in the last batch.
  std::shared_ptr<const ReadSchedule> halos;  ///< Of the whole pass; only in its first batch.
  std::shared_ptr<const Route> route;         ///< Of the next one's halo, across ranks.
};

/// The learned vectors that a batch reads.
struct LearnedRows {
  Rows::Ids ids;  ///< Rising. Null if the graph has none.
  /// For each id of each own and halo node, its place in `ids`, or their count if it has none.
  Rows::Ids places;
  at::Tensor values;    ///< A row for each of `ids`. A backward pass leaves their gradient here.
  int64_t version = 0;  ///< Of all the vectors, when these were read.
};

/// A step on a batch that stays on an accelerator.
struct ResidentStep {
  std::shared_ptr<const void> batch;  ///< The same in each step on it, whose arrays it keeps alive.
  RandomKey key;
};

/// What the engine needs to take a batch through its layers.
struct BatchTransit {
  std::vector<PendingRows> pulls;  ///< Halo rows under way, one entry per history.
  Lookahead ahead;
  LearnedRows learned;
  std::vector<Subgraph> layers;  ///< Of a sample; otherwise empty.
  /// With gradient histories, one entry per history.
  std::vector<std::shared_ptr<const PulledGradient>> halo_gradients;
  std::shared_ptr<const Route> route;                     ///< Of the halo, across ranks.
  std::vector<std::shared_ptr<SharedPull>> shared_pulls;  ///< There in place of `pulls`.
  /// int32: the own and halo nodes of a batch of clusters that is on an accelerator.
  at::Tensor device_nodes;
  std::optional<ResidentStep> resident;
};

/// The places in `batch`, a rising list of ranges, of those of the rising `nodes` that lie in it.
std::vector<int64_t> rows_among(const std::vector<NodeId>& nodes,
                                const std::vector<NodeRange>& batch);

}  // namespace hindsight
