#pragma once

#include <algorithm>
#include <vector>

#include <hindsight/core/ids.h>

namespace hindsight {

/// The clusters of a graph whose nodes are numbered so that each cluster is one range.
struct Clusters {
  /// Where each cluster starts, and the number of nodes. No cluster is empty.
  std::vector<NodeId> offsets{0};

  int32_t count() const { return static_cast<int32_t>(std::ssize(offsets) - 1); }
  NodeId num_nodes() const { return offsets.back(); }
  NodeRange nodes(int32_t cluster) const { return {offsets[cluster], offsets[cluster + 1]}; }
  int32_t cluster_of(NodeId node) const {
    return static_cast<int32_t>(std::ranges::upper_bound(offsets, node) - offsets.begin() - 1);
  }
};

}  // namespace hindsight
