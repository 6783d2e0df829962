#include <algorithm>
#include <span>
#include <utility>

#include <hindsight/io/stored/edge_spool.h>

namespace hindsight {
namespace {

using PieceParts = std::vector<std::span<std::byte>>;

PieceParts parts_of_piece(EdgePiece& piece) {
  PieceParts parts = {std::as_writable_bytes(std::span(piece.sources)),
                      std::as_writable_bytes(std::span(piece.targets)),
                      std::as_writable_bytes(std::span(piece.weights)),
                      std::as_writable_bytes(std::span(piece.attributes))};
  std::erase_if(parts, [](std::span<std::byte> part) { return part.empty(); });
  return parts;
}

std::vector<Extent> extents_of_parts(const PieceParts& parts, int64_t offset) {
  std::vector<Extent> extents;
  for (const std::span<std::byte> part : parts) {
    extents.push_back({offset, std::ssize(part)});
    offset += std::ssize(part);
  }
  return extents;
}

}  // namespace

EdgeSpool::EdgeSpool(bool weighted, DiskOptions disk, int64_t attribute_width)
    : weighted_(weighted),
      attribute_width_(attribute_width),
      piece_edges_(std::max<int64_t>(kPieceValues / (1 + attribute_width), 1)),
      disk_(std::move(disk)) {}

void EdgeSpool::put_away() {
  if (std::ssize(in_ram_) < kPiecesInRam) {
    in_ram_.push_back(std::exchange(last_, {}));
    return;
  }
  if (!file_) file_ = BlockFile::scratch(std::make_shared<Disk>(disk_));
  const PieceParts parts = parts_of_piece(last_);
  file_->write(
      extents_of_parts(parts, on_disk_++ * piece_bytes()),
      [&](size_t part, std::span<std::byte> out) { std::ranges::copy(parts[part], out.begin()); });
  last_.clear();
}

void EdgeSpool::stream(const TakeEdges& take) const {
  const auto hand_over = [&](const EdgePiece& piece) {
    if (!piece.sources.empty()) take(piece.chunk());
  };
  std::ranges::for_each(in_ram_, hand_over);
  EdgePiece read = on_disk_ > 0 ? in_ram_.front() : EdgePiece();
  const PieceParts parts = parts_of_piece(read);
  for (int64_t piece = 0; piece < on_disk_; ++piece) {
    file_->read(extents_of_parts(parts, piece * piece_bytes()),
                [&](size_t part, std::span<const std::byte> bytes) {
                  std::ranges::copy(bytes, parts[part].begin());
                });
    hand_over(read);
  }
  hand_over(last_);
}

EdgeId EdgeSpool::size() const {
  return ((std::ssize(in_ram_) + on_disk_) * piece_edges_) + std::ssize(last_.sources);
}

int64_t EdgeSpool::held_bytes() const {
  const int64_t last = static_cast<int64_t>(last_.sources.capacity()) * edge_bytes();
  return (std::ssize(in_ram_) * piece_bytes()) + last +
         BlockFile::index_bytes(on_disk_ * piece_bytes());
}

}  // namespace hindsight
