#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include <hindsight/core/memory.h>

namespace hindsight {

/// Keeps large blocks for reuse, since fresh pages cost as much as a product that fills them.
///
/// Blocks split and merge, and the lowest that fits is taken. Batches of ever-changing size
/// therefore keep touching the same pages, and resident memory stays near the largest batch's.
/// Thread-safe.
class Arena {
 public:
  static constexpr int64_t kAlignment = 4096;

  /// Address space is reserved `segment_bytes` at a time; only touched pages are resident.
  explicit Arena(int64_t segment_bytes = int64_t{1} << 30) : segment_bytes_(segment_bytes) {}

  std::byte* allocate(int64_t bytes);
  /// Takes back a block from `allocate`. Returns false, and does nothing, for any other address.
  bool release(void* block);
  /// Returns the segments that hold no block to the kernel.
  void trim();

  int64_t reserved_bytes() const;

 private:
  struct Segment {
    PageBuffer pages;
    std::map<std::byte*, int64_t> free;
    std::map<std::byte*, int64_t> used;

    std::byte* allocate(int64_t bytes);
    bool release(std::byte* block);  // Returns false if `block` is not of this segment.
  };

  void drop_unused_segments();

  int64_t segment_bytes_;
  mutable std::mutex mutex_;
  std::vector<Segment> segments_;
};

}  // namespace hindsight
