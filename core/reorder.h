#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include <hindsight/core/ids.h>

// Permutes rows in place, for arrays that are too large to hold twice. `order` is a permutation.

namespace hindsight {

/// Row `i` becomes what row `order[i]` was.
template <typename T>
void gather_rows_in_place(std::vector<T>& values, int64_t width, std::span<const NodeId> order) {
  const auto row = [&](NodeId index) { return values.begin() + (index * width); };
  std::vector<bool> placed(order.size());
  for (NodeId first = 0; first < std::ssize(order) && !values.empty(); ++first) {
    for (NodeId at = first; !placed[at]; at = order[at]) {
      placed[at] = true;
      if (order[at] != first) std::swap_ranges(row(at), row(at + 1), row(order[at]));
    }
  }
}

/// Row `order[i]` becomes what row `i` was.
template <typename T>
void scatter_rows_in_place(std::vector<T>& values, int64_t width, std::span<const NodeId> order) {
  const auto row = [&](NodeId index) { return values.begin() + (index * width); };
  std::vector<bool> placed(order.size());
  for (NodeId first = 0; first < std::ssize(order) && !values.empty(); ++first) {
    if (placed[first]) continue;
    for (NodeId to = order[first]; to != first; to = order[to]) {
      placed[to] = true;
      std::swap_ranges(row(first), row(first + 1), row(to));
    }
  }
}

}  // namespace hindsight
