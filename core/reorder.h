#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include <hindsight/core/ids.h>

// Rows are permuted in place, as arrays may be too large to hold twice. `order` is a permutation.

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

/// The rising places in `order` of those `nodes` that it holds. An empty order changes no number.
inline std::vector<NodeId> renumbered(std::span<const NodeId> nodes,
                                      std::span<const NodeId> order) {
  if (nodes.empty() || order.empty()) return {nodes.begin(), nodes.end()};
  std::vector<bool> wanted(size_t{1} + std::max(std::ranges::max(nodes), std::ranges::max(order)));
  for (const NodeId node : nodes) wanted[node] = true;
  std::vector<NodeId> places;
  places.reserve(nodes.size());
  for (NodeId place = 0; place < std::ssize(order); ++place) {
    if (wanted[order[place]]) places.push_back(place);
  }
  return places;
}

}  // namespace hindsight
