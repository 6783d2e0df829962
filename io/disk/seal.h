#pragma once

#include <vector>

#include <hindsight/io/disk/raw_file.h>

// A sealed file is whole blocks of 4,096 bytes, with numbers little-endian:
//   the contents, then zeros to the end of their last block;
//   a 32-bit checksum for each of those blocks, then zeros;
//   in the last 32 bytes: "HSBLOCKS", and in 64 bits each the version, the size of the contents and
//   the checksum of the checksums.

namespace hindsight::disk_io {

/// What is needed to read a file.
struct BlockIndex {
  int64_t size = 0;
  std::vector<uint32_t> checksums;
};

/// Every block must have a real checksum.
void write_seal(const RawFile& file, const BlockIndex& index);
BlockIndex read_seal(const RawFile& file);

}  // namespace hindsight::disk_io
