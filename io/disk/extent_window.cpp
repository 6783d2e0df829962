#include <algorithm>

#include <hindsight/io/disk/extent_window.h>

namespace hindsight::disk_io {

int64_t ExtentWindow::buffer_bytes(std::span<const Extent> extents) {
  int64_t longest = kRequestBytes;
  for (const Extent& extent : extents) {
    longest = std::max(longest, extent.offset % kBlock + extent.bytes);
  }
  return padded(longest);
}

ExtentWindow::ExtentWindow(std::span<const Extent> extents, const PageBuffer& buffer)
    : extents_(extents), buffer_(buffer.data(), buffer.size()), next_(group_from(0)) {}

ExtentGroup ExtentWindow::group_from(size_t first_extent) const {
  ExtentGroup group{.first_extent = first_extent, .end_extent = first_extent};
  for (; group.end_extent < extents_.size(); ++group.end_extent) {
    const Extent& extent = extents_[group.end_extent];
    if (extent.bytes == 0) continue;
    const int64_t first = extent.offset / kBlock;
    const int64_t end = blocks_for(end_of(extent));
    if (group.bytes() == 0) {
      group.first_block = first;
    } else if (first > group.end_block ||
               (end > group.end_block && (end - group.first_block) * kBlock > kRequestBytes)) {
      group.shares_last_block = first < group.end_block;
      break;
    }
    group.end_block = end;
  }
  return group;
}

std::byte* ExtentWindow::find_room(int64_t bytes) const {
  if (groups_.empty()) return buffer_.data();
  std::byte* oldest = groups_.front().data;
  std::byte* free = groups_.back().data + groups_.back().bytes();
  if (free <= oldest) return oldest - free >= bytes ? free : nullptr;
  if (buffer_.data() + buffer_.size() - free >= bytes) return free;
  return oldest - buffer_.data() >= bytes ? buffer_.data() : nullptr;
}

ExtentGroup* ExtentWindow::admit() {
  if (next_.first_extent == extents_.size()) return nullptr;
  next_.data = find_room(next_.bytes());
  if (next_.data == nullptr) return nullptr;
  ExtentGroup& group = groups_.emplace_back(next_);
  next_ = group_from(group.end_extent);
  next_.shares_first_block = group.shares_last_block;
  return &group;
}

}  // namespace hindsight::disk_io
