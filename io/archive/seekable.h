#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include <hindsight/core/reporter.h>

namespace hindsight {

/// Fills `out` with the bytes from `offset` on, or throws InputError.
using ByteReader = std::function<void(int64_t offset, std::span<std::byte> out)>;

/// Bytes that can be read at any offset, from any thread. Copies share what they keep open.
struct Seekable {
  std::string name;
  int64_t size = 0;
  int64_t stored_size = 0;  ///< The room that they take on disk, at most.
  /// RAM kept for each of the places where reading goes on side by side.
  int64_t bytes_per_cursor = 0;
  ByteReader read;  ///< Must be asked only for bytes within `size`.

  /// Throws InputError if they are not all there.
  std::string read_text(int64_t offset, int64_t bytes) const;
};

Seekable open_seekable(const std::filesystem::path& path);

/// `plain`, checked against its CRC-32 when its last byte is first read.
Seekable checked_seekable(Seekable plain, uint32_t crc, Reporter reporter);

/// The `size` bytes that raw deflate data inflates to, checked likewise. Reads that continue
/// earlier ones, however interleaved, inflate nothing twice. Long skips are reported as progress.
Seekable inflated_seekable(Seekable deflated, int64_t size, uint32_t crc, Reporter reporter);

}  // namespace hindsight
