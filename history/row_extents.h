#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <hindsight/io/disk/block_file.h>

namespace hindsight {

/// Rows of a file, joined into extents of a good length where they touch. Callbacks get a row's
/// index, which counts the rows that were added before it.
class RowExtents {
 public:
  explicit RowExtents(int64_t row_bytes) : row_bytes_(row_bytes) {}

  /// Offsets must rise.
  void add(int64_t offset) {
    if (extents_.empty() || extents_.back().offset + extents_.back().bytes != offset ||
        extents_.back().bytes + row_bytes_ > BlockFile::kGoodExtentBytes) {
      extents_.push_back({offset, 0});
      first_row_.push_back(rows_);
    }
    extents_.back().bytes += row_bytes_;
    ++rows_;
  }

  /// Calls `take(index, bytes)` for each row.
  template <typename Take>
  void read(const BlockFile& file, const Take& take) const {
    file.read(extents_, [&](size_t extent, std::span<const std::byte> bytes) {
      int64_t index = first_row_[extent];
      for (int64_t at = 0; at < std::ssize(bytes); at += row_bytes_) take(index++, &bytes[at]);
    });
  }

  /// Calls `give(index, offset, bytes)` for each row.
  template <typename Give>
  void write(BlockFile& file, const Give& give) const {
    file.write(extents_, [&](size_t extent, std::span<std::byte> bytes) {
      int64_t index = first_row_[extent];
      for (int64_t at = 0; at < std::ssize(bytes); at += row_bytes_) {
        give(index++, extents_[extent].offset + at, &bytes[at]);
      }
    });
  }

 private:
  int64_t row_bytes_;
  int64_t rows_ = 0;
  std::vector<Extent> extents_;
  std::vector<int64_t> first_row_;
};

}  // namespace hindsight
