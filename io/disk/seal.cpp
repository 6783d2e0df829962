#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/block_checksum.h>
#include <hindsight/io/disk/blocks.h>
#include <hindsight/io/disk/format_version.h>
#include <hindsight/io/disk/seal.h>
#include <hindsight/io/disk/transfers.h>

namespace hindsight::disk_io {
namespace {

struct Trailer {
  std::array<char, 8> magic = {'H', 'S', 'B', 'L', 'O', 'C', 'K', 'S'};
  uint64_t version = 1;
  int64_t size = 0;
  uint64_t checksum = 0;
};
constexpr int64_t kTrailerBytes = sizeof(Trailer);
static_assert(kTrailerBytes == 32 && std::endian::native == std::endian::little);

int64_t seal_bytes(int64_t size) { return padded(BlockFile::index_bytes(size) + kTrailerBytes); }

// Visits the seal in pieces that fit a buffer. `visit` gets where the piece lies in the file, its
// part of the block checksums, and whether it ends in the trailer.
template <typename Byte, typename Visit>
void for_each_seal_piece(int64_t size, std::span<Byte> checksums, const Visit& visit) {
  const int64_t total = seal_bytes(size);
  for (int64_t done = 0; done < total; done += DiskContext::kLaneBytes) {
    const int64_t bytes = std::min(DiskContext::kLaneBytes, total - done);
    const std::span<Byte> part = checksums.first(std::min(bytes, std::ssize(checksums)));
    checksums = checksums.subspan(part.size());
    visit(Extent{padded(size) + done, bytes}, part, done + bytes == total);
  }
}

Trailer read_trailer(const RawFile& file, Transfers& transfers) {
  const int64_t length = file.length();
  Trailer trailer{.magic = {}};
  if (length > 0 && length % kBlock == 0) {
    transfers.move(Direction::kRead, length - kBlock, kBlock);
    std::memcpy(&trailer, transfers.buffer().data() + kBlock - kTrailerBytes, kTrailerBytes);
  }
  if (trailer.magic != Trailer().magic) {
    file.fail_damaged(
        "does not end in its seal: it is truncated, extended, damaged or was never finished");
  }
  if (trailer.version != Trailer().version) {
    throw LaterVersionError(
        "{} has format version {}, but this Hindsight reads up to {}: it is damaged, or needs a "
        "later Hindsight",
        file.name(), trailer.version, Trailer().version);
  }
  if (trailer.size < 0 || trailer.size > length ||
      padded(trailer.size) + seal_bytes(trailer.size) != length) {
    file.fail_damaged(
        fmt::format("is truncated, extended or damaged: its {} bytes do not fit contents of {}",
                    length, trailer.size));
  }
  return trailer;
}

}  // namespace

void write_seal(const RawFile& file, const BlockIndex& index) {
  const Trailer trailer{.size = index.size, .checksum = file_checksum(index.checksums, index.size)};
  Transfers transfers(file);
  std::byte* buffer = transfers.buffer().data();
  const auto write_piece = [&](Extent piece, std::span<const std::byte> checksums, bool last) {
    std::fill(std::ranges::copy(checksums, buffer).out, buffer + piece.bytes, std::byte{0});
    if (last) std::memcpy(buffer + piece.bytes - kTrailerBytes, &trailer, kTrailerBytes);
    transfers.move(Direction::kWrite, piece.offset, piece.bytes);
  };
  for_each_seal_piece(index.size, std::as_bytes(std::span(index.checksums)), write_piece);
}

BlockIndex read_seal(const RawFile& file) {
  Transfers transfers(file);
  const Trailer trailer = read_trailer(file, transfers);
  BlockIndex index{trailer.size, std::vector<uint32_t>(blocks_for(trailer.size))};
  const std::byte* buffer = transfers.buffer().data();
  bool intact = true;
  const auto read_piece = [&](Extent piece, std::span<std::byte> checksums, bool last) {
    transfers.move(Direction::kRead, piece.offset, piece.bytes);
    std::copy_n(buffer, checksums.size(), checksums.begin());
    const std::byte* padding_end = buffer + piece.bytes - (last ? kTrailerBytes : 0);
    intact = intact && std::all_of(buffer + checksums.size(), padding_end,
                                   [](std::byte byte) { return byte == std::byte{0}; });
  };
  for_each_seal_piece(index.size, std::as_writable_bytes(std::span(index.checksums)), read_piece);
  if (!intact || file_checksum(index.checksums, index.size) != trailer.checksum) {
    file.fail_damaged("is damaged: its seal fails its checksum");
  }
  return index;
}

}  // namespace hindsight::disk_io
