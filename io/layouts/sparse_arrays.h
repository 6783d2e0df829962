#pragma once

#include <cstdint>
#include <string>

#include <hindsight/io/arrays/array_set.h>
#include <hindsight/io/stored/graph_source.h>

// SciPy's sparse matrices, as the arrays PREFIXindptr, PREFIXindices, PREFIXshape and so on. Only
// the offsets of the rows are held in RAM.

namespace hindsight::layouts {

inline constexpr int64_t kMostSparseColumns = int64_t{1} << 28;

/// The number of rows of a CSR matrix.
NodeId count_csr_rows(ArraySet& arrays, const std::string& prefix);

Features read_csr(ArraySet arrays, int64_t width);

/// An edge from row to column for each entry of a CSR, CSC or COO matrix, whatever its value.
void set_sparse_edges(GraphSource& graph, ArraySet& arrays, const std::string& prefix = "");

/// From a CSR matrix, with repeated entries summed and then every positive one set to 1. Reads them
/// once, and returns how many that changed.
int64_t set_binary_features(GraphSource& graph, ArraySet& arrays, const std::string& prefix,
                            const Reporter& reporter);

/// Leaves the loops out of a graph without weights. Reads the edges once to count them.
void drop_loops(GraphSource& graph, const Reporter& reporter);

}  // namespace hindsight::layouts
