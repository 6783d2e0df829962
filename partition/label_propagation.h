#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <hindsight/core/random.h>
#include <hindsight/partition/blocks.h>

namespace hindsight {

/// No move takes a label's total weight outside these.
struct SizeLimits {
  int32_t least = 0;
  int32_t most = 0;
};

/// Size-constrained label propagation (Meyerhenke, Sanders and Schulz, 2014): each node in turn
/// takes the label that most of its neighbours have, among those with room. From a label per node
/// it finds groups, and from a label per part it lowers the cut.
class LabelPropagation {
 public:
  struct Outcome {
    int64_t gain = 0;  ///< By how much the cut fell, before any node was forced out.
    int64_t cut = 0;   ///< Roughly the cut that is left.
    int64_t forced = 0;
  };

  /// `labels` run from 0 to `count - 1`. `node_weights` is empty if all are 1.
  LabelPropagation(std::vector<int32_t> labels, int32_t count,
                   std::span<const int32_t> node_weights, RandomKey key);

  /// Offers every node one move.
  Outcome sweep(const RowPass& pass, SizeLimits limits);

  /// As sweep, and then forces out of each label that is too large the nodes that cost least. All
  /// nodes weigh 1, and the labels have room for them.
  Outcome sweep_and_balance(const RowPass& pass, SizeLimits limits);

  /// As sweep, for a coarse graph, and then moves groups out of each label that is too large, as
  /// far as that is cheaper than forcing out single nodes later, at an edge each.
  Outcome sweep_and_shed(const RowPass& pass, SizeLimits limits);

  std::vector<int32_t> labels() && { return std::move(labels_); }

 private:
  // A label's total weight and its ties lie side by side, since a visit reads both, and so pays for
  // one cache miss.
  struct Tally {
    int32_t size = 0;
    int32_t ties = 0;  // The weight of its edges to the node being visited; 0 between visits.
  };
  struct Move {
    int32_t loss = 0;
    NodeId node = 0;
    int32_t label = 0;  // The node's own if no neighbour's has room.

    auto operator<=>(const Move&) const = default;
  };

  int64_t tally_ties(const WeightedRow& row);
  Move visit(const WeightedRow& row, SizeLimits limits, Outcome& outcome);
  void relabel(NodeId node, int32_t weight, int32_t label);

  std::vector<int32_t> labels_;
  std::vector<Tally> tallies_;
  std::vector<int32_t> nearby_;  // The labels whose ties are not 0.
  Random random_;
};

}  // namespace hindsight
