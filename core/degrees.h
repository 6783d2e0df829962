#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/core/graph.h>

namespace hindsight {

/// What every batch needs to know of the whole graph.
struct Degrees {
  std::vector<uint32_t> counts;  ///< The edges into each node, added loops included.
  /// 1 / sqrt(weighted in-degree) of each node. Empty unless the rules normalise.
  std::vector<float> inverse_roots;
  float mean_log = 0;    ///< The mean of log(1 + count).
  bool distinct = true;  ///< Whether no edge is listed twice.

  /// The factor that normalises an edge's weight. The two roots are multiplied first, so that an
  /// edge and its reverse round alike.
  float scale(NodeId source, NodeId target) const {
    return inverse_roots.empty() ? 1.0F : inverse_roots[target] * inverse_roots[source];
  }
};

/// Reads every edge into the `chosen` nodes, and gives the others zeros. Throws InputError if a
/// node's weights cannot be normalised.
Degrees measure_degrees(
    const Topology& graph, const EdgeRules& rules,
    const std::function<bool(NodeId)>& chosen = [](NodeId) { return true; });

float mean_log_of(const std::vector<uint32_t>& counts);

}  // namespace hindsight
