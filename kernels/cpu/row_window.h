#pragma once

#include <cstdint>

#include <hindsight/kernels/cpu/simd.h>

namespace hindsight::cpu {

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
