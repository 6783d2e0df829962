#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <hindsight/core/memory.h>
#include <hindsight/io/rows/read_schedule.h>
#include <hindsight/io/rows/slot_heap.h>
#include <hindsight/io/storage.h>

namespace hindsight {

/// Keeps some rows of a store, as raw bytes. Not thread-safe.
///
/// Every policy gives each cached row a worth, and evicts the row of least worth. kPlanned is
/// Belady's rule: it keeps the rows whose next reads come soonest. In a gather that its schedule
/// does not have, it admits rows only to free slots.
class RowCache {
 public:
  /// So many consecutive rows come in one read anyway. They are neither served, admitted nor
  /// counted, so that a batch's own rows do not drive out the scattered ones.
  static constexpr int64_t kLongRun = 64;

  /// Holds up to `capacity` of the store's rows. Where consecutive rows cost as much to read as
  /// scattered ones, pass a `long_run` that no run reaches.
  RowCache(CachePolicy policy, int64_t capacity, int64_t store_rows, int64_t row_bytes,
           int64_t long_run = kLongRun);

  /// The RAM that such a cache takes when it is full.
  static int64_t bytes(int64_t capacity, int64_t store_rows, int64_t row_bytes);

  /// Starts a pass that will read as `schedule` says, or in an unknown order if that is null. Only
  /// kPlanned uses it.
  void expect(std::shared_ptr<const ReadSchedule> schedule);

  using Hit = std::function<void(int64_t index, const std::byte* row)>;

  /// One gather of `rows`, which rise. Hands the cached ones to `hit`, then admits what the policy
  /// wants of the others, and returns the indices of those others. The caller must fill each of
  /// them that `find` then has, or else `clear`.
  std::vector<int64_t> serve(std::span<const NodeId> rows, const Hit& hit);

  /// The cached copy of `row`, or null. It does not count as a use.
  std::byte* find(NodeId row) {
    const int32_t slot = slot_of_[row];
    return slot == kNoSlot ? nullptr : memory_.data() + (slot * row_bytes_);
  }

  /// Drops every row, and keeps the counts.
  void clear();

  CacheCounts counts() const { return counts_; }

 private:
  static constexpr int32_t kNoSlot = -1;

  std::span<const int32_t> next_steps_of(std::span<const NodeId> rows);
  void note_hit(int32_t slot);
  void admit(NodeId row, std::optional<int32_t> next_step);

  CachePolicy policy_;
  int64_t capacity_;
  int64_t row_bytes_;
  int64_t long_run_;
  PageBuffer memory_;
  std::vector<int32_t> slot_of_;
  std::vector<NodeId> row_in_;
  SlotHeap slots_;
  int64_t clock_ = 0;
  std::shared_ptr<const ReadSchedule> schedule_;
  int32_t coming_step_ = 0;
  CacheCounts counts_;
};

}  // namespace hindsight
