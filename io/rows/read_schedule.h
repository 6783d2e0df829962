#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <hindsight/core/ids.h>

namespace hindsight {

/// A hash by which a gather is recognised.
uint64_t fingerprint_rows(std::span<const NodeId> rows);

/// The rows that each step of a pass will read. It is worked out only when a cache first consults
/// it, so it costs nothing where there is none. Thread-safe.
class ReadSchedule {
 public:
  /// Later than any step.
  static constexpr int32_t kNever = std::numeric_limits<int32_t>::max();

  /// `rows_of(step)` rise, and are below `rows`.
  ReadSchedule(int64_t rows, int64_t steps, std::function<std::vector<NodeId>(int64_t)> rows_of);

  /// The RAM that a schedule takes once it is worked out, given the reads of all its steps.
  static int64_t bytes(int64_t rows, int64_t reads);

  /// The same steps, with only the rows that are `kept`.
  std::shared_ptr<const ReadSchedule> only(std::function<bool(NodeId)> kept) const;

  /// The step that reads exactly `rows`. Of several, the first from `earliest` on, if there is one.
  std::optional<int32_t> find(std::span<const NodeId> rows, int32_t earliest) const;
  /// For each row of `step`, the next step that reads it, or kNever.
  std::span<const int32_t> next_steps(int32_t step) const { return lookups().next_steps[step]; }
  /// For each row, the first step that reads it, or kNever.
  std::span<const int32_t> first_steps() const { return lookups().first_steps; }

 private:
  struct Lookups {
    std::vector<int32_t> first_steps;
    std::vector<std::vector<int32_t>> next_steps;
    std::vector<std::pair<uint64_t, int32_t>> by_fingerprint;
  };

  const Lookups& lookups() const;
  Lookups work_out() const;

  int64_t rows_;
  int64_t steps_;
  std::function<std::vector<NodeId>(int64_t)> rows_of_;
  mutable std::mutex mutex_;
  mutable std::optional<Lookups> lookups_;
};

}  // namespace hindsight
