#pragma once

#include <algorithm>

#include <hindsight/core/batching.h>
#include <hindsight/core/random.h>

namespace hindsight::test {

/// Cuts `nodes` nodes into consecutive clusters of 1 to `largest` each.
inline Clusters random_clusters(uint64_t seed, NodeId nodes, NodeId largest = 12) {
  Random random(RandomKey(seed).with("test clusters"));
  Clusters clusters;
  while (clusters.num_nodes() < nodes) {
    const auto size = static_cast<NodeId>(1 + random.below(largest));
    clusters.offsets.push_back(std::min(clusters.num_nodes() + size, nodes));
  }
  return clusters;
}

}  // namespace hindsight::test
