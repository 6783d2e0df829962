#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/block_checksum.h>
#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/disk/blocks.h>
#include <hindsight/io/disk/checked_blocks.h>
#include <hindsight/io/disk/seal.h>

namespace hindsight {
namespace {

using disk_io::blocks_for;
using disk_io::end_of;
using disk_io::kBlock;
using disk_io::padded;
using disk_io::RawFile;

// From the first byte of the extents to their last. Throws unless they rise without overlap.
Extent checked_reach(const RawFile& file, std::span<const Extent> extents) {
  constexpr int64_t kLargestFile = int64_t{1} << 60;
  Extent reach;
  int64_t earliest = 0;
  for (const Extent& extent : extents) {
    if (extent.offset < earliest || extent.bytes < 0 ||
        extent.bytes > kLargestFile - extent.offset) {
      throw Error("extents of {} must rise without overlap, got {} bytes at {} after byte {}",
                  file.name(), extent.bytes, extent.offset, earliest);
    }
    earliest = end_of(extent);
    if (extent.bytes == 0) continue;
    if (reach.bytes == 0) reach.offset = extent.offset;
    reach.bytes = earliest - reach.offset;
  }
  return reach;
}

std::vector<Extent> cut_at_blocks(int64_t offset, int64_t bytes) {
  std::vector<Extent> pieces;
  while (bytes > 0) {
    pieces.push_back({offset, std::min(bytes, BlockFile::kGoodExtentBytes - offset % kBlock)});
    offset += pieces.back().bytes;
    bytes -= pieces.back().bytes;
  }
  return pieces;
}

// Marks the blocks of a failed write as unreadable. Their old bytes would pass their checksums, and
// be taken for what the write meant to put there.
void mark_lost(std::span<uint32_t> checksums, std::span<const Extent> extents) {
  for (const Extent& extent : extents) {
    if (extent.bytes == 0) continue;
    std::fill(checksums.begin() + extent.offset / kBlock,
              checksums.begin() + blocks_for(end_of(extent)), disk_io::kLost);
  }
}

}  // namespace

struct BlockFile::State {
  std::shared_ptr<Disk> disk;
  RawFile file;
  disk_io::BlockIndex index;
  uint64_t checksum = 0;

  void require_unsealed() const {
    if (file.sealed()) throw Error("cannot write {}: it is sealed", file.name());
  }

  // Writes that extend a file run one at a time, so its length is set beforehand.
  void reserve(const Extent& reach) const {
    const int64_t from = std::max(padded(index.size), reach.offset / kBlock * kBlock);
    const int64_t to = padded(end_of(reach));
    if (to > from) file.reserve(from, to - from);
  }

  void grow(int64_t size) {
    if (size <= index.size) return;
    index.checksums.resize(blocks_for(size), disk_io::kNeverWritten);
    index.size = size;
  }
};

BlockFile::BlockFile(std::unique_ptr<State> state) : state_(std::move(state)) {}
BlockFile::~BlockFile() = default;

std::shared_ptr<BlockFile> BlockFile::scratch(std::shared_ptr<Disk> disk, int64_t bytes) {
  RawFile file = RawFile::scratch(disk->context());
  auto state = std::make_unique<State>(State{std::move(disk), std::move(file)});
  state->reserve(checked_reach(state->file, std::array{Extent{0, bytes}}));
  state->grow(bytes);
  return std::shared_ptr<BlockFile>(new BlockFile(std::move(state)));
}

std::shared_ptr<BlockFile> BlockFile::create(std::shared_ptr<Disk> disk,
                                             const std::filesystem::path& path) {
  RawFile file = RawFile::create(disk->context(), path);
  auto state = std::make_unique<State>(State{std::move(disk), std::move(file)});
  return std::shared_ptr<BlockFile>(new BlockFile(std::move(state)));
}

std::shared_ptr<BlockFile> BlockFile::open(std::shared_ptr<Disk> disk,
                                           const std::filesystem::path& path,
                                           std::string_view remedy) {
  RawFile file = RawFile::open_sealed(disk->context(), path);
  if (!remedy.empty()) file.set_remedy(remedy);
  auto state = std::make_unique<State>(State{std::move(disk), std::move(file)});
  state->index = disk_io::read_seal(state->file);
  state->checksum = disk_io::file_checksum(state->index.checksums, state->index.size);
  return std::shared_ptr<BlockFile>(new BlockFile(std::move(state)));
}

int64_t BlockFile::index_bytes(int64_t bytes) {
  return blocks_for(bytes) * int64_t{sizeof(uint32_t)};
}

int64_t BlockFile::size() const { return state_->index.size; }

void BlockFile::read(std::span<const Extent> extents, const Take& take) const {
  if (extents.empty()) return;
  const RawFile& file = state_->file;
  const int64_t end = end_of(checked_reach(file, extents));
  if (file.sealed() && end > size()) {
    throw InputError("cannot read {} up to byte {}: it holds only {}", file.name(), end, size());
  }
  disk_io::read_extents(file, state_->index.checksums, extents, take);
}

void BlockFile::read(int64_t offset, std::span<std::byte> out) const {
  const std::vector<Extent> pieces = cut_at_blocks(offset, std::ssize(out));
  read(pieces, [&](size_t piece, std::span<const std::byte> bytes) {
    std::memcpy(out.data() + (pieces[piece].offset - offset), bytes.data(), bytes.size());
  });
}

void BlockFile::write(std::span<const Extent> extents, const Give& give) {
  State& state = *state_;
  state.require_unsealed();
  if (extents.empty()) return;
  const Extent reach = checked_reach(state.file, extents);
  try {
    state.reserve(reach);
    state.grow(end_of(reach));
    disk_io::write_extents(state.file, state.index.checksums, extents, give);
  } catch (...) {
    state.grow(end_of(reach));
    mark_lost(state.index.checksums, extents);
    throw;
  }
}

void BlockFile::write(int64_t offset, std::span<const std::byte> bytes) {
  const std::vector<Extent> pieces = cut_at_blocks(offset, std::ssize(bytes));
  write(pieces, [&](size_t piece, std::span<std::byte> out) {
    std::memcpy(out.data(), bytes.data() + (pieces[piece].offset - offset), out.size());
  });
}

void BlockFile::seal() {
  State& state = *state_;
  state.require_unsealed();
  std::vector<uint32_t>& checksums = state.index.checksums;
  if (std::ranges::find(checksums, disk_io::kLost) != checksums.end()) {
    throw Error("cannot seal {}: a write to it failed", state.file.name());
  }
  // Holes read as zeros, and are checked like any other block from now on.
  static constexpr std::array<std::byte, kBlock> kZeros{};
  for (int64_t block = 0; block < std::ssize(checksums); ++block) {
    if (checksums[block] != disk_io::kNeverWritten) continue;
    checksums[block] = disk_io::block_checksum(kZeros.data(), block);
  }
  disk_io::write_seal(state.file, state.index);
  state.file.seal();
  state.checksum = disk_io::file_checksum(checksums, size());
}

uint64_t BlockFile::checksum() const {
  if (!state_->file.sealed()) throw Error("{} has no checksum until sealed", state_->file.name());
  return state_->checksum;
}

}  // namespace hindsight
