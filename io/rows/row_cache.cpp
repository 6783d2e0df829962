#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/io/rows/row_cache.h>

namespace hindsight {
namespace {

// Without a schedule, a row's worth is its hits times this, plus the time of its last use.
constexpr int64_t kWorthOfHit = int64_t{1} << 44U;
constexpr int64_t kPermanentHits = 10;

int64_t most_counted_hits(CachePolicy policy) {
  if (policy == CachePolicy::kLru) return 0;
  return policy == CachePolicy::kLfuOpt ? kPermanentHits : INT64_MAX / kWorthOfHit;
}

int64_t scheduled_worth(int32_t next_step) { return -int64_t{next_step}; }

int64_t usable_capacity(int64_t capacity, int64_t store_rows) {
  require_range<int64_t>("a cached store's rows", store_rows, 0, INT32_MAX);
  require_range<int64_t>("a cache's rows", capacity, 0, INT64_MAX);
  return std::min(capacity, store_rows);
}

std::vector<bool> in_long_runs(std::span<const NodeId> rows, int64_t long_run) {
  std::vector<bool> marks(rows.size());
  for (int64_t begin = 0, end = 1; begin < std::ssize(rows); begin = end++) {
    while (end < std::ssize(rows) && rows[end] == rows[end - 1] + 1) ++end;
    if (end - begin >= long_run) std::fill_n(marks.begin() + begin, end - begin, true);
  }
  return marks;
}

}  // namespace

RowCache::RowCache(CachePolicy policy, int64_t capacity, int64_t store_rows, int64_t row_bytes,
                   int64_t long_run)
    : policy_(policy),
      capacity_(usable_capacity(capacity, store_rows)),
      row_bytes_(row_bytes),
      long_run_(long_run),
      memory_(capacity_ * row_bytes),
      slot_of_(store_rows, kNoSlot),
      row_in_(capacity_),
      slots_(capacity_) {}

int64_t RowCache::bytes(int64_t capacity, int64_t store_rows, int64_t row_bytes) {
  constexpr int64_t kIndex = sizeof(int32_t);
  return (usable_capacity(capacity, store_rows) * (row_bytes + kIndex + SlotHeap::kBytesPerSlot)) +
         (store_rows * kIndex);
}

void RowCache::expect(std::shared_ptr<const ReadSchedule> schedule) {
  if (policy_ != CachePolicy::kPlanned) return;
  schedule_ = std::move(schedule);
  coming_step_ = 0;
  const auto first_steps = schedule_ ? schedule_->first_steps() : std::span<const int32_t>();
  for (int32_t slot = 0; slot < slots_.size(); ++slot) {
    const NodeId row = row_in_[slot];
    const int32_t first = row < std::ssize(first_steps) ? first_steps[row] : ReadSchedule::kNever;
    slots_.set_worth(slot, scheduled_worth(first));
  }
}

std::vector<int64_t> RowCache::serve(std::span<const NodeId> rows, const Hit& hit) {
  const std::span<const int32_t> next_steps = next_steps_of(rows);
  const std::vector<bool> bypass = in_long_runs(rows, long_run_);
  std::vector<int64_t> missing;
  // Hits come first, so that no row is evicted just before this very gather reads it.
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const int32_t slot = slot_of_[rows[i]];
    // In a long run too, or the row would wait for a step that has passed.
    if (slot != kNoSlot && !next_steps.empty())
      slots_.set_worth(slot, scheduled_worth(next_steps[i]));
    if (!bypass[i]) ++counts_.requests;
    if (slot == kNoSlot || bypass[i]) {
      missing.push_back(i);
      continue;
    }
    note_hit(slot);
    hit(i, find(rows[i]));
  }
  for (const int64_t i : missing) {
    if (bypass[i]) continue;
    admit(rows[i], next_steps.empty() ? std::nullopt : std::optional(next_steps[i]));
  }
  return missing;
}

void RowCache::clear() {
  for (int32_t slot = 0; slot < slots_.size(); ++slot) slot_of_[row_in_[slot]] = kNoSlot;
  slots_.clear();
}

// Empty for a gather that is not in the schedule.
std::span<const int32_t> RowCache::next_steps_of(std::span<const NodeId> rows) {
  const auto step = schedule_ ? schedule_->find(rows, coming_step_) : std::nullopt;
  if (!step) return {};
  coming_step_ = *step + 1;
  return schedule_->next_steps(*step);
}

void RowCache::note_hit(int32_t slot) {
  ++counts_.hits;
  if (policy_ == CachePolicy::kPlanned) return;
  const int64_t hits = std::min((slots_.worth(slot) / kWorthOfHit) + 1, most_counted_hits(policy_));
  slots_.set_worth(slot, (hits * kWorthOfHit) + (++clock_ % kWorthOfHit));
}

void RowCache::admit(NodeId row, std::optional<int32_t> next_step) {
  if (capacity_ == 0) return;
  const bool planned = policy_ == CachePolicy::kPlanned;
  const int64_t worth =
      planned ? scheduled_worth(next_step.value_or(ReadSchedule::kNever)) : ++clock_ % kWorthOfHit;
  int32_t slot = kNoSlot;
  if (slots_.size() < capacity_) {
    slot = slots_.add(worth);
  } else {
    slot = slots_.least();
    const int64_t least = slots_.worth(slot);
    if (planned && least >= worth) return;
    if (policy_ == CachePolicy::kLfuOpt && least / kWorthOfHit == kPermanentHits) return;
    slot_of_[row_in_[slot]] = kNoSlot;
    slots_.set_worth(slot, worth);
  }
  row_in_[slot] = row;
  slot_of_[row] = slot;
}

}  // namespace hindsight
