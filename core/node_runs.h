#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include <hindsight/core/ids.h>

namespace hindsight {

inline bool rises_strictly(std::span<const NodeId> ids) {
  return std::ranges::adjacent_find(ids, std::greater_equal()) == ids.end();
}

/// The rising `nodes` as ranges of consecutive ids.
inline std::vector<NodeRange> runs_of(std::span<const NodeId> nodes) {
  std::vector<NodeRange> runs;
  for (const NodeId node : nodes) {
    if (runs.empty() || runs.back().end != node) runs.push_back({node, node});
    ++runs.back().end;
  }
  return runs;
}

}  // namespace hindsight
