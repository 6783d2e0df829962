#pragma once

#include <hindsight/core/csr.h>
#include <hindsight/kernels/cpu/simd.h>

namespace hindsight::cpu {

/// The entries of `matrix` as edges from `rows`, with its values as weights if `weighted`.
EdgeSet edges_of(const Csr& matrix, bool weighted, IndexedRows rows);

/// Runs an aggregation on all threads, in pieces of equal numbers of edges. Each row is summed by
/// one thread in edge order, so the result is the same at any thread count.
void aggregate(const Aggregation& job);

}  // namespace hindsight::cpu
