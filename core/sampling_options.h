#pragma once

#include <cstdint>
#include <vector>

namespace hindsight {

struct SamplingOptions {
  /// The neighbours drawn for a node in each hop, from the seeds outwards; -1 for all.
  std::vector<int64_t> fanout;
  bool replace = false;  ///< Draws exactly that many, so that a neighbour may come twice.
  /// Keeps every edge between the nodes that were drawn, and takes degrees from that subgraph.
  bool induced = false;
};

}  // namespace hindsight
