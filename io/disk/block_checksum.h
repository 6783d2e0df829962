#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace hindsight::disk_io {

/// No block's checksum takes these two values, which mark a block as never written or as lost.
inline constexpr uint32_t kNeverWritten = 0;
inline constexpr uint32_t kLost = 1;  ///< A write to the block failed.

/// Depends on `index` too, so that a block in the wrong place shows.
uint32_t block_checksum(const std::byte* block, int64_t index);

/// A hash of all the block checksums of a file of `size` bytes.
uint64_t file_checksum(std::span<const uint32_t> checksums, int64_t size);

/// The checksum that a sealed file would have, of contents that come a piece at a time.
class ContentChecksum {
 public:
  void add(std::span<const std::byte> piece);
  int64_t bytes() const { return bytes_; }
  /// Call it once.
  uint64_t finish();

 private:
  int64_t bytes_ = 0;
  std::vector<std::byte> open_block_;
  std::vector<uint32_t> blocks_;
};

}  // namespace hindsight::disk_io
