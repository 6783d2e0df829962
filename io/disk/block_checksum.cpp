#include <algorithm>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <hindsight/io/disk/block_checksum.h>
#include <hindsight/io/disk/blocks.h>
#include <hindsight/io/disk/hash_avx2.h>

namespace hindsight::disk_io {
namespace {

uint64_t hash_block(const std::byte* block) {
#ifdef HINDSIGHT_HASH_AVX2
  if (__builtin_cpu_supports("avx2")) return hash_avx2(block, kBlock);
#endif
  return XXH3_64bits(block, kBlock);
}

}  // namespace

uint32_t block_checksum(const std::byte* block, int64_t index) {
  // An odd factor gives each of 2^32 places its own term.
  const uint64_t mixed = hash_block(block) + static_cast<uint64_t>(index) * 0x9E3779B1U;
  return std::max(static_cast<uint32_t>(mixed), kLost + 1);
}

uint64_t file_checksum(std::span<const uint32_t> checksums, int64_t size) {
  return XXH3_64bits_withSeed(checksums.data(), checksums.size_bytes(), size);
}

void ContentChecksum::add(std::span<const std::byte> piece) {
  bytes_ += std::ssize(piece);
  while (!piece.empty()) {
    const auto some = piece.first(std::min(std::ssize(piece), kBlock - std::ssize(open_block_)));
    piece = piece.subspan(some.size());
    open_block_.insert(open_block_.end(), some.begin(), some.end());
    if (std::ssize(open_block_) < kBlock) return;
    blocks_.push_back(block_checksum(open_block_.data(), std::ssize(blocks_)));
    open_block_.clear();
  }
}

uint64_t ContentChecksum::finish() {
  if (!open_block_.empty()) {
    open_block_.resize(kBlock);
    blocks_.push_back(block_checksum(open_block_.data(), std::ssize(blocks_)));
  }
  return file_checksum(blocks_, bytes_);
}

}  // namespace hindsight::disk_io
