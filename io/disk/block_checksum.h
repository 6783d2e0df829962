#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace hindsight::disk_io {

/// Values that no block's checksum takes.
inline constexpr uint32_t kNeverWritten = 0;
inline constexpr uint32_t kLost = 1;  ///< To a write that failed.

/// Depends on `index` too, so that a block in the wrong place shows.
uint32_t block_checksum(const std::byte* block, int64_t index);

/// Of the checksums of a file of `size` bytes.
uint64_t table_checksum(std::span<const uint32_t> checksums, int64_t size);

}  // namespace hindsight::disk_io
