#pragma once

// Between rows per node and rows per edge. One thread works out each row of a result, in the order
// of its edges, so nothing depends on the number of threads.

#include <hindsight/kernels/cpu/edge_walk.h>

namespace hindsight::cpu {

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

}  // namespace hindsight::cpu
