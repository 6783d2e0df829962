#pragma once

#include <deque>
#include <span>

#include <hindsight/core/memory.h>
#include <hindsight/io/disk/blocks.h>

namespace hindsight::disk_io {

/// Consecutive extents that travel together, and the blocks that hold them.
struct ExtentGroup {
  size_t first_extent = 0;
  size_t end_extent = 0;
  int64_t first_block = 0;
  int64_t end_block = 0;
  bool shares_first_block = false;  ///< With the group before.
  bool shares_last_block = false;   ///< With the group after.
  std::byte* data = nullptr;        ///< The place of the first block in the buffer.
  int pending = 0;                  ///< Requests that are not finished.

  int64_t bytes() const { return (end_block - first_block) * kBlock; }
  std::byte* block(int64_t index) const { return data + (index - first_block) * kBlock; }
  std::span<std::byte> bytes_of(const Extent& extent) const {
    if (extent.bytes == 0) return {};
    return {data + (extent.offset - first_block * kBlock), static_cast<size_t>(extent.bytes)};
  }
};

/// Merges extents into groups, and lends each a piece of a circular buffer. Groups enter and leave
/// in order, and stay where they are in between.
class ExtentWindow {
 public:
  /// The least that the buffer must hold.
  static int64_t buffer_bytes(std::span<const Extent> extents);

  ExtentWindow(std::span<const Extent> extents, const PageBuffer& buffer);

  /// The next group; null if there is none, or no room for it yet.
  ExtentGroup* admit();
  void retire_oldest() { groups_.pop_front(); }

  bool finished() const { return groups_.empty() && next_.first_extent == extents_.size(); }
  size_t size() const { return groups_.size(); }
  /// From the oldest.
  ExtentGroup& operator[](size_t index) { return groups_[index]; }

 private:
  ExtentGroup group_from(size_t first_extent) const;
  std::byte* find_room(int64_t bytes) const;

  std::span<const Extent> extents_;
  std::span<std::byte> buffer_;
  std::deque<ExtentGroup> groups_;
  ExtentGroup next_;
};

}  // namespace hindsight::disk_io
