#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include <hindsight/io/disk/disk.h>

namespace hindsight {

/// Puts rows of one size in order within a memory budget, through scratch files if need be. Each
/// of the rows 0 to `rows - 1` is added once.
class RowSorter {
 public:
  RowSorter(int64_t rows, int64_t row_bytes, int64_t memory, std::shared_ptr<Disk> disk);

  static int64_t least_memory(int64_t rows, int64_t row_bytes);

  void add(int64_t row, std::span<const std::byte> bytes);
  /// Hands over all rows in order, some at a time. Call it once.
  void drain(const std::function<void(int64_t first_row, std::span<const std::byte> rows)>& take);
};

}  // namespace hindsight
