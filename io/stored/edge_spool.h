#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/source/pieces.h>

namespace hindsight {

/// Keeps parsed edges, or entries of a sparse matrix, so that their text is parsed only once. The
/// first million, or fewer with attributes, stay in RAM, and the rest go to a scratch file.
class EdgeSpool {
 public:
  static constexpr int64_t kPiecesInRam = 16;

  EdgeSpool(bool weighted, DiskOptions disk, int64_t attribute_width = 0);

  void add(NodeId source, NodeId target, float weight = 1, std::span<const float> attributes = {}) {
    if (std::ssize(last_.sources) == piece_edges_) put_away();
    last_.sources.push_back(source);
    last_.targets.push_back(target);
    if (weighted_) last_.weights.push_back(weight);
    for (const float value : attributes) last_.attributes.push_back(value);
  }

  /// In the order in which they came. Thread-safe.
  void stream(const TakeEdges& take) const;

  bool weighted() const { return weighted_; }
  int64_t attribute_width() const { return attribute_width_; }
  EdgeId size() const;
  int64_t held_bytes() const;

 private:
  int64_t edge_bytes() const { return 4 * ((weighted_ ? 3 : 2) + attribute_width_); }
  int64_t piece_bytes() const { return piece_edges_ * edge_bytes(); }
  void put_away();

  bool weighted_;
  int64_t attribute_width_;
  int64_t piece_edges_;
  DiskOptions disk_;
  std::vector<EdgePiece> in_ram_;
  std::shared_ptr<BlockFile> file_;
  int64_t on_disk_ = 0;
  EdgePiece last_;
};

}  // namespace hindsight
