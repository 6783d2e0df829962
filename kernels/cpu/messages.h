#pragma once

// Between rows per node and rows per edge. One thread works out each row of a result, in the order
// of its edges, so nothing depends on the number of threads.

#include <algorithm>
#include <vector>

#include <hindsight/core/parallel.h>
#include <hindsight/core/random.h>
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

/// For each target and column, the rank among its edges of the one that gave an extreme.
using Winners = MatrixView<int32_t>;

/// Each edge gets its source's row.
void copy_sources(EdgeView by_target, const NodeRows& x, Matrix out);

/// Each edge gets its target's row, with zeros where `winners`, if present, names another edge.
void spread_rows(EdgeView by_target, ConstMatrix rows, Winners winners, Matrix out);

/// Each group gets the sum of its edges' rows.
void sum_messages(EdgeView edges, ConstMatrix messages, Matrix out);

/// The largest (`sign` 1) or smallest (-1) values, and who gave them if `winners` is present.
struct Extremes {
  float sign;
  Matrix out;
  Winners winners;
};
void pick_messages(EdgeView by_target, ConstMatrix messages, const Extremes& extremes);
void pick_neighbors(EdgeView by_target, const NodeRows& x, const Extremes& extremes);

/// The gradient of pick_neighbors, for the sources in `by_source`.
void credit_neighbors(EdgeView by_source, EdgeView by_target, ConstMatrix grad, Winners winners,
                      Matrix out);

/// What both passes of attention share. The matrices have a column per head, and the forward pass
/// fills them.
struct Attention {
  EdgeView by_target;
  NodeRows x;
  Heads heads;
  const float* att_source;
  const float* att_target;
  float negative_slope;
  Matrix source_scores;  ///< Per own and halo node.
  Matrix target_scores;  ///< Per own node.
  Matrix softmax;        ///< Per edge.
  Matrix weights;        ///< Per edge: the softmax after dropout. Without dropout, the same matrix.
};

void attention_forward(const Attention& job, float dropout, RandomKey key, Matrix out);

/// A gradient that is absent is not computed. Those of the two vectors are one row each.
struct AttentionGradients {
  Matrix own;
  Matrix halo;
  Matrix att_source;
  Matrix att_target;
};

void attention_backward(const Attention& job, EdgeView by_source, ConstMatrix grad,
                        const AttentionGradients& gradients);

}  // namespace hindsight::cpu
