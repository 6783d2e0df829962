#pragma once

#include <algorithm>
#include <vector>

#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/cpu/matrix.h>
#include <hindsight/kernels/cpu/row_lists.h>
#include <hindsight/kernels/edge_view.h>

namespace hindsight::cpu {

/// The rows of a subgraph's own nodes, and then those of its halo.
struct NodeRows {
  IndexedRows own;
  IndexedRows halo;
  int64_t num_own;

  const float* row(int64_t node) const {
    return node < num_own ? own.row(node) : halo.row(node - num_own);
  }
};

/// Calls `visit(begin, end)` on all threads, for ranges of groups with equally many edges.
inline void for_each_range(EdgeView edges, int64_t width, const RangeBody& visit) {
  const PhaseTimer timer(Phase::kAggregation);
  parallel_for_rows({edges.offsets, edges.offsets + edges.groups + 1},
                    (1 << 19) / std::max<int64_t>(width, 32), visit);
}

/// Calls `visit(group, list)` on all threads. The list holds `locate(entry)` for each entry of the
/// group, and those of the next groups lie behind it, to be prefetched.
template <typename Locate, typename Visit>
void for_each_group(EdgeView edges, int64_t width, const Locate& locate, const Visit& visit) {
  using Entry = decltype(locate(EdgeId{}));
  for_each_range(edges, width, [&](int64_t begin, int64_t end) {
    const EdgeId first = edges.offsets[begin];
    std::vector<Entry> list(edges.offsets[end] - first);
    for (EdgeId k = 0; k < std::ssize(list); ++k) list[k] = locate(first + k);
    for (int64_t group = begin; group < end; ++group) {
      visit(group,
            part_of<Entry>(list, edges.offsets[group] - first, edges.offsets[group + 1] - first));
    }
  });
}

}  // namespace hindsight::cpu
