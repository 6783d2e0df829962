#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <hindsight/core/memory.h>
#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/stored/sort_needs.h>

namespace hindsight {

/// Puts rows of one size in order within a memory budget, through scratch files if need be. Each
/// of the rows 0 to `rows - 1` is added once. The budget leaves out Disk::kBytesPerCall.
///
/// Rows are dealt into buckets that each fit the budget. The least budget grows with the square
/// root of the data, so that one dealing always does.
class RowSorter {
 public:
  /// `pulse`, if given, is called often during long work.
  RowSorter(int64_t rows, int64_t row_bytes, int64_t memory, std::shared_ptr<Disk> disk,
            std::function<void()> pulse = {});

  static int64_t least_memory(int64_t rows, int64_t row_bytes);
  static SortNeeds needs(int64_t rows, int64_t row_bytes, int64_t memory);

  void add(int64_t row, std::span<const std::byte> bytes);
  /// Hands over all rows in order, some at a time. Call it once.
  void drain(const std::function<void(int64_t first_row, std::span<const std::byte> rows)>& take);

 private:
  struct Layout {
    int64_t buckets = 1;
    int64_t bucket_rows = 0;
    int64_t bucket_bytes = 0;  // In the scratch file.
    int64_t buffer_bytes = 0;  // In RAM, for each bucket while rows are added.
    int64_t memory = 0;
  };
  static Layout lay_out(int64_t rows, int64_t row_bytes, int64_t memory);

  void append(int64_t bucket, std::span<const std::byte> bytes);
  void write_buffer(int64_t bucket, int64_t bytes);
  void load_bucket(int64_t bucket, int64_t rows);

  int64_t rows_;
  int64_t row_bytes_;
  Layout layout_;
  PageBuffer memory_;
  std::function<void()> pulse_;
  std::shared_ptr<BlockFile> file_;
  std::vector<int64_t> appended_;  // Bytes, by bucket.
  std::vector<bool> added_;
  int64_t count_ = 0;
};

}  // namespace hindsight
