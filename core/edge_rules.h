#pragma once

namespace hindsight {

/// What a model needs done to a graph's edges before it sees them.
struct EdgeRules {
  bool self_loops = false;  ///< Gives each node that has no loop one of weight 1.
  /// Divides each weight by the square roots of the whole-graph weighted in-degrees of its ends.
  bool normalize = false;
  bool attributes = false;  ///< Gives batches their edges' attributes. An added loop's are zero.

  bool operator==(const EdgeRules&) const = default;
};

}  // namespace hindsight
