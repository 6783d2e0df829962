#include <algorithm>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/rows/read_schedule.h>

namespace hindsight {

uint64_t fingerprint_rows(std::span<const NodeId> rows) {
  return XXH3_64bits(rows.data(), rows.size_bytes());
}

ReadSchedule::ReadSchedule(int64_t rows, int64_t steps,
                           std::function<std::vector<NodeId>(int64_t)> rows_of)
    : rows_(rows), steps_(steps), rows_of_(std::move(rows_of)) {
  require_range<int64_t>("a schedule's rows", rows, 0, std::numeric_limits<NodeId>::max());
  require_range<int64_t>("a schedule's steps", steps, 0, kNever - 1);
}

int64_t ReadSchedule::bytes(int64_t rows, int64_t reads) {
  return (rows + reads) * int64_t{sizeof(int32_t)};
}

std::shared_ptr<const ReadSchedule> ReadSchedule::only(std::function<bool(NodeId)> kept) const {
  return std::make_shared<const ReadSchedule>(
      rows_, steps_, [rows_of = rows_of_, kept = std::move(kept)](int64_t step) {
        std::vector<NodeId> rows = rows_of(step);
        std::erase_if(rows, std::not_fn(kept));
        return rows;
      });
}

std::optional<int32_t> ReadSchedule::find(std::span<const NodeId> rows, int32_t earliest) const {
  const Lookups& known = lookups();
  const auto alike = std::ranges::equal_range(known.by_fingerprint, fingerprint_rows(rows), {},
                                              &std::pair<uint64_t, int32_t>::first);
  if (alike.empty()) return std::nullopt;
  const auto later =
      std::ranges::lower_bound(alike, earliest, {}, &std::pair<uint64_t, int32_t>::second);
  const int32_t step = later == alike.end() ? alike.front().second : later->second;
  // Two lists of one length that share a hash can cost hits, but nothing else.
  if (known.next_steps[step].size() != rows.size()) return std::nullopt;
  return step;
}

const ReadSchedule::Lookups& ReadSchedule::lookups() const {
  const std::scoped_lock lock(mutex_);
  if (!lookups_) {
    release_free_heap();  // An earlier schedule may lie freed in the heap of another thread.
    lookups_ = work_out();
  }
  return *lookups_;
}

// From the last step back, so that `first_steps` always holds each row's next read.
ReadSchedule::Lookups ReadSchedule::work_out() const {
  Lookups made{.first_steps = std::vector<int32_t>(rows_, kNever),
               .next_steps = std::vector<std::vector<int32_t>>(steps_)};
  for (auto step = static_cast<int32_t>(steps_ - 1); step >= 0; --step) {
    const std::vector<NodeId> rows = rows_of_(step);
    made.by_fingerprint.emplace_back(fingerprint_rows(rows), step);
    made.next_steps[step].reserve(rows.size());
    NodeId last = -1;
    for (const NodeId row : rows) {
      if (row <= last || row >= rows_) {
        throw InputError("the rows of step {} must rise from 0 and stay below {}, got {}", step,
                         rows_, row);
      }
      made.next_steps[step].push_back(std::exchange(made.first_steps[row], step));
      last = row;
    }
  }
  std::ranges::sort(made.by_fingerprint);
  return made;
}

}  // namespace hindsight
