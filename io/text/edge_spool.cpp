#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <hindsight/io/text/edge_spool.h>

namespace hindsight::text {
namespace {

// Where a piece's sources, targets and weights lie in the file.
std::vector<Extent> extents_of_piece(int64_t piece, int64_t piece_bytes) {
  constexpr int64_t kPartBytes = 4 * kPieceValues;
  std::vector<Extent> extents;
  for (int64_t at = 0; at < piece_bytes; at += kPartBytes) {
    extents.push_back({(piece * piece_bytes) + at, kPartBytes});
  }
  return extents;
}

template <typename Piece>
std::array<std::span<std::byte>, 3> parts_of_piece(Piece& piece) {
  return {std::as_writable_bytes(std::span(piece.sources)),
          std::as_writable_bytes(std::span(piece.targets)),
          std::as_writable_bytes(std::span(piece.weights))};
}

}  // namespace

void EdgeSpool::put_away() {
  if (std::ssize(in_ram_) < kPiecesInRam) {
    in_ram_.push_back(std::exchange(last_, {}));
    return;
  }
  if (!file_) file_ = BlockFile::scratch(std::make_shared<Disk>(disk_));
  file_->write(extents_of_piece(on_disk_++, piece_bytes()),
               [parts = parts_of_piece(last_)](size_t part, std::span<std::byte> out) {
                 std::ranges::copy(parts[part], out.begin());
               });
  last_.sources.clear();
  last_.targets.clear();
  last_.weights.clear();
}

void EdgeSpool::stream(const TakeEdges& take) const {
  const auto hand_over = [&](const Piece& piece) {
    if (!piece.sources.empty()) take({piece.sources, piece.targets, piece.weights});
  };
  std::ranges::for_each(in_ram_, hand_over);
  Piece read = on_disk_ > 0 ? in_ram_.front() : Piece();
  for (int64_t piece = 0; piece < on_disk_; ++piece) {
    file_->read(extents_of_piece(piece, piece_bytes()),
                [parts = parts_of_piece(read)](size_t part, std::span<const std::byte> bytes) {
                  std::ranges::copy(bytes, parts[part].begin());
                });
    hand_over(read);
  }
  hand_over(last_);
}

EdgeId EdgeSpool::size() const {
  return ((std::ssize(in_ram_) + on_disk_) * kPieceValues) + std::ssize(last_.sources);
}

int64_t EdgeSpool::held_bytes() const {
  const int64_t last = static_cast<int64_t>(last_.sources.capacity()) * (weighted_ ? 12 : 8);
  return (std::ssize(in_ram_) * piece_bytes()) + last +
         BlockFile::index_bytes(on_disk_ * piece_bytes());
}

}  // namespace hindsight::text
