#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace hindsight::disk_io {

/// No block's checksum takes these two values, which mark a block as never written or as lost.
inline constexpr uint32_t kNeverWritten = 0;
inline constexpr uint32_t kLost = 1;  ///< A write to the block failed.

/// Depends on `index` too, so that a block in the wrong place shows.
uint32_t block_checksum(const std::byte* block, int64_t index);

/// A hash of all the block checksums of a file of `size` bytes.
uint64_t file_checksum(std::span<const uint32_t> checksums, int64_t size);

}  // namespace hindsight::disk_io
