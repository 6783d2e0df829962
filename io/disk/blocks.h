#pragma once

#include <cstdint>

#include <hindsight/io/disk/block_file.h>

namespace hindsight::disk_io {

inline constexpr int64_t kBlock = BlockFile::kBlockBytes;
/// Longer runs travel in several requests.
inline constexpr int64_t kRequestBytes = int64_t{512} << 10;

/// The number of blocks that hold the first `bytes` of a file.
constexpr int64_t blocks_for(int64_t bytes) { return (bytes + kBlock - 1) / kBlock; }
constexpr int64_t padded(int64_t bytes) { return blocks_for(bytes) * kBlock; }
constexpr int64_t end_of(const Extent& extent) { return extent.offset + extent.bytes; }

}  // namespace hindsight::disk_io
