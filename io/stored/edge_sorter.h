#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include <hindsight/io/disk/disk.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/stored/matrix_shape.h>
#include <hindsight/io/stored/sort_needs.h>

namespace hindsight {

/// Sorts edges by target, source, attributes and weight, within a memory budget: radix-sorted runs
/// go to a scratch file and are merged. The least budget grows with the square root of the edges,
/// so that one merge always does.
class EdgeSorter {
 public:
  /// At most `shape.entries` may be added. `pulse` is called often during long work.
  static std::unique_ptr<EdgeSorter> make(const MatrixShape& shape, int64_t memory,
                                          std::shared_ptr<Disk> disk, std::function<void()> pulse);
  static SortNeeds needs(const MatrixShape& shape, int64_t memory);

  virtual ~EdgeSorter() = default;

  /// The ids must lie within the shape.
  virtual void add(const EdgeChunk& edges) = 0;
  /// Hands over all edges in order. Call it once.
  virtual void drain(const TakeEdges& take) = 0;
};

}  // namespace hindsight
