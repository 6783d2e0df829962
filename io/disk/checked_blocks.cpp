#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <span>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/disk/block_checksum.h>
#include <hindsight/io/disk/blocks.h>
#include <hindsight/io/disk/checked_blocks.h>
#include <hindsight/io/disk/transfers.h>

namespace hindsight::disk_io {
namespace {

/// Consecutive extents that travel together, and the blocks that hold them.
struct ExtentGroup {
  size_t first_extent = 0;
  size_t end_extent = 0;
  int64_t first_block = 0;
  int64_t end_block = 0;
  bool shares_first_block = false;  ///< Whether the group before has it too.
  bool shares_last_block = false;   ///< Whether the group after has it too.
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
  /// The groups that are in the window, the oldest first.
  ExtentGroup& operator[](size_t index) { return groups_[index]; }

 private:
  ExtentGroup group_from(size_t first_extent) const;
  std::byte* find_room(int64_t bytes) const;

  std::span<const Extent> extents_;
  std::span<std::byte> buffer_;
  std::deque<ExtentGroup> groups_;
  ExtentGroup next_;
};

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

// One read or write of many extents, as a pipeline: the disk works on some groups while the calling
// thread checks, empties or fills others.
class ExtentCall {
 public:
  ExtentCall(const RawFile& file, std::span<const uint32_t> checksums,
             std::span<const Extent> extents)
      : file_(file),
        checksums_(checksums),
        extents_(extents),
        transfers_(file, ExtentWindow::buffer_bytes(extents)),
        window_(extents, transfers_.buffer()) {}

  void read(const BlockFile::Take& take) {
    while (!window_.finished()) {
      if (ExtentGroup* group = admit()) {
        fetch(*group, group->first_block, group->end_block);
      } else if (window_[0].pending == 0) {
        hand_over(window_[0], take);
        window_.retire_oldest();
      } else {
        transfers_.advance();
      }
    }
  }

  void write(const BlockFile::Give& give, std::span<uint32_t> checksums) {
    size_t filled = 0;  // The oldest groups are being written; the others fetch what they keep.
    while (!window_.finished()) {
      if (filled < window_.size() && window_[filled].pending == 0) {
        fill(window_[filled], give);
        store(window_[filled++], checksums);
      } else if (filled > 0 && window_[0].pending == 0) {
        window_.retire_oldest();
        --filled;
      } else if (ExtentGroup* group = admit()) {
        for_each_kept_run(*group, [&](int64_t first, int64_t end) { fetch(*group, first, end); });
      } else {
        transfers_.advance();
      }
    }
  }

 private:
  ExtentGroup* admit() { return transfers_.has_room() ? window_.admit() : nullptr; }

  uint32_t checksum_of(int64_t block) const {
    return block < std::ssize(checksums_) ? checksums_[block] : kNeverWritten;
  }

  void fetch(ExtentGroup& group, int64_t first, int64_t end) {
    while (first < end) {
      if (checksum_of(first) == kLost) {
        throw Error("cannot read {}: a failed write lost the block at byte {}", file_.name(),
                    first * kBlock);
      }
      if (checksum_of(first) == kNeverWritten) {
        std::memset(group.block(first++), 0, kBlock);
        continue;
      }
      int64_t stop = first + 1;
      while (stop < end && checksum_of(stop) > kLost) ++stop;
      transfers_.start(Direction::kRead, group.block(first), first * kBlock,
                       (stop - first) * kBlock, group.pending);
      first = stop;
    }
  }

  void verify(const ExtentGroup& group, int64_t first, int64_t end) const {
    for (int64_t block = first; block < end; ++block) {
      const uint32_t expected = checksum_of(block);
      if (expected != kNeverWritten && block_checksum(group.block(block), block) != expected) {
        file_.fail_damaged(
            fmt::format("is damaged: the block at byte {} fails its checksum", block * kBlock));
      }
    }
  }

  // Checks each extent just before it is taken, while it is in the processor's cache.
  void hand_over(const ExtentGroup& group, const BlockFile::Take& take) const {
    int64_t verified = group.first_block;
    for (size_t index = group.first_extent; index < group.end_extent; ++index) {
      const Extent& extent = extents_[index];
      if (extent.bytes > 0) {
        const int64_t end = blocks_for(end_of(extent));
        verify(group, verified, end);
        verified = end;
      }
      take(index, group.bytes_of(extent));
    }
  }

  // Visits the runs of blocks that keep some of their old bytes. A block that two groups share
  // counts for the first, which therefore looks at the extents of the second too.
  template <typename Visit>
  void for_each_kept_run(const ExtentGroup& group, const Visit& visit) const {
    int64_t covered = (group.first_block + (group.shares_first_block ? 1 : 0)) * kBlock;
    const int64_t limit = group.end_block * kBlock;
    int64_t first = 0;
    int64_t end = 0;
    const auto keep_until = [&](int64_t offset) {
      if (offset <= covered) return;
      if (covered / kBlock > end) {
        visit(first, end);
        first = covered / kBlock;
      }
      end = blocks_for(offset);
    };
    for (const Extent& extent : extents_.subspan(group.first_extent)) {
      if (extent.offset >= limit) break;
      if (extent.bytes == 0) continue;
      keep_until(extent.offset);
      covered = std::max(covered, end_of(extent));
    }
    keep_until(limit);
    visit(first, end);
  }

  void fill(const ExtentGroup& group, const BlockFile::Give& give) {
    for_each_kept_run(group, [&](int64_t first, int64_t end) { verify(group, first, end); });
    if (group.shares_first_block) std::memcpy(group.data, shared_block_.data(), kBlock);
    for (size_t index = group.first_extent; index < group.end_extent; ++index) {
      give(index, group.bytes_of(extents_[index]));
    }
  }

  // Two requests for one block could land in either order, so a shared block goes with the second.
  void store(ExtentGroup& group, std::span<uint32_t> checksums) {
    const int64_t end = group.end_block - (group.shares_last_block ? 1 : 0);
    if (group.shares_last_block) std::memcpy(shared_block_.data(), group.block(end), kBlock);
    for (int64_t block = group.first_block; block < end; ++block) {
      checksums[block] = block_checksum(group.block(block), block);
    }
    transfers_.start(Direction::kWrite, group.data, group.first_block * kBlock,
                     (end - group.first_block) * kBlock, group.pending);
  }

  const RawFile& file_;
  std::span<const uint32_t> checksums_;
  std::span<const Extent> extents_;
  Transfers transfers_;
  ExtentWindow window_;
  std::array<std::byte, kBlock> shared_block_{};
};

}  // namespace

void read_extents(const RawFile& file, std::span<const uint32_t> checksums,
                  std::span<const Extent> extents, const BlockFile::Take& take) {
  ExtentCall(file, checksums, extents).read(take);
}

void write_extents(const RawFile& file, std::span<uint32_t> checksums,
                   std::span<const Extent> extents, const BlockFile::Give& give) {
  ExtentCall(file, checksums, extents).write(give, checksums);
}

}  // namespace hindsight::disk_io
