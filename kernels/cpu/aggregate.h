#pragma once

#include <cstdint>

#include <hindsight/core/csr.h>
#include <hindsight/kernels/cpu/simd.h>

namespace hindsight::cpu {

/// The entries of `matrix` as edges from `rows`, with its values as weights if `weighted`.
EdgeSet edges_of(const Csr& matrix, bool weighted, IndexedRows rows);

/// Runs an aggregation on all threads, in pieces of equal numbers of edges. Each row is summed by
/// one thread in edge order, so the result is the same at any thread count.
void aggregate(const Aggregation& job);

/// Adds `scale` times the sum over each row's `edges` as `to` says. Rows whose sum is certain to be
/// zero are not touched. The edges read a plain matrix.
void aggregate_into(const EdgeSet& edges, float scale, const DroppedSum& to);

/// Consecutive rows of a matrix.
struct RowWindow {
  NodeId first = 0;
  uint32_t rows = 0;

  /// At least `rows` for a row outside.
  uint32_t place_of(NodeId row) const { return static_cast<uint32_t>(row - first); }
};

/// The sources that rows `begin` to `end - 1` read again and again, as rows of dense clusters do.
/// Empty if there are none. It is a guess, on which no result may depend.
RowWindow reused_rows(const EdgeSet& edges, int64_t begin, int64_t end);

}  // namespace hindsight::cpu
