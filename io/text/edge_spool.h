#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/stored/pieces.h>

namespace hindsight::text {

/// Keeps parsed edges, or entries of a sparse matrix, so that their text is parsed only once. The
/// first million stay in RAM, and the rest go to a scratch file.
class EdgeSpool {
 public:
  static constexpr int64_t kPiecesInRam = 16;

  EdgeSpool(bool weighted, DiskOptions disk) : weighted_(weighted), disk_(std::move(disk)) {}

  void add(NodeId source, NodeId target, float weight = 1) {
    if (std::ssize(last_.sources) == kPieceValues) put_away();
    last_.sources.push_back(source);
    last_.targets.push_back(target);
    if (weighted_) last_.weights.push_back(weight);
  }

  /// In the order in which they came. Thread-safe.
  void stream(const TakeEdges& take) const;

  bool weighted() const { return weighted_; }
  EdgeId size() const;
  int64_t held_bytes() const;

 private:
  struct Piece {
    std::vector<NodeId> sources;
    std::vector<NodeId> targets;
    std::vector<float> weights;
  };

  int64_t piece_bytes() const { return kPieceValues * (weighted_ ? 12 : 8); }
  void put_away();

  bool weighted_;
  DiskOptions disk_;
  std::vector<Piece> in_ram_;
  std::shared_ptr<BlockFile> file_;
  int64_t on_disk_ = 0;
  Piece last_;
};

}  // namespace hindsight::text
