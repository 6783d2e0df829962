#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include <hindsight/io/disk/disk.h>

// Checksums would stop every mutation of Hindsight's own files, so the targets make them anew.

namespace hindsight::fuzz {

inline constexpr size_t kTrailerBytes = 32;

/// A block file with these contents.
std::string sealed(std::string contents);
std::string contents_of(const std::filesystem::path& block_file);

/// One for all inputs, since its buffers take far longer to make than a small file to read.
std::shared_ptr<Disk> shared_disk();

template <typename T>
T value_at(std::string_view bytes, size_t offset) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(T), offset);
  return value;
}

}  // namespace hindsight::fuzz
