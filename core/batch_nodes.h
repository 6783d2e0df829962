#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/core/ids.h>

namespace hindsight {

/// The nodes of one batch. Every list rises.
struct BatchNodes {
  std::vector<int32_t> clusters;
  std::vector<NodeRange> ranges;  ///< The nodes of each of `clusters`.
  std::vector<NodeId> own;        ///< The same nodes, one by one.
  std::vector<NodeId> halo;       ///< Their in-neighbours outside the batch.
};

}  // namespace hindsight
