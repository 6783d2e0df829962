#pragma once

#include <span>

#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/disk/raw_file.h>

namespace hindsight::disk_io {

/// BlockFile::read for valid extents. Blocks beyond `checksums` were never written.
void read_extents(const RawFile& file, std::span<const uint32_t> checksums,
                  std::span<const Extent> extents, const BlockFile::Take& take);

/// BlockFile::write for valid extents that `checksums` cover.
void write_extents(const RawFile& file, std::span<uint32_t> checksums,
                   std::span<const Extent> extents, const BlockFile::Give& give);

}  // namespace hindsight::disk_io
