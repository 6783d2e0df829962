#pragma once

#include <optional>
#include <vector>

#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/storage/placement.h>

namespace hindsight {

/// The sizes that a model's histories follow from.
struct HistoryShape {
  std::vector<int64_t> widths;
  std::vector<int64_t> carried;  ///< The widths that layer-wise inference stores beside them.
  int64_t nodes = 0;
  int64_t own_nodes = 0;                     ///< Those that this rank holds.
  int64_t shared_nodes = 0;                  ///< Those that another cluster reads, on any rank.
  int64_t largest_transfer = 0;              ///< In rows.
  std::optional<int64_t> free_device_bytes;  ///< With an accelerator.

  /// The most that either layout takes, with the rows that layer-wise inference adds.
  int64_t most_bytes() const;
};

/// What HistoryOptions come to. A HistorySet allocates exactly this, and the planner counts it.
struct HistoryStores {
  /// Throws InputError if the options contradict each other.
  HistoryStores(const HistoryShape& shape, const HistoryOptions& options);

  Place place;       ///< Never kAuto.
  bool shared_only;  ///< Whether only the shared nodes have a row.
  // The pool through which rows travel. It has no buffers if they need not.
  int64_t buffers = 0;
  int64_t buffer_rows = 0;
  int64_t buffer_width = 0;
};

/// What a run's histories take. It must not outlive the Sizing.
class HistoryNeeds {
 public:
  explicit HistoryNeeds(const Sizing& run);

  /// Empty if the run has no histories.
  const std::vector<int64_t>& widths() const { return shape_.widths; }
  Place place() const { return stores_.place; }
  bool on_accelerator() const { return run_->accelerated() && place() == Place::kDevice; }
  // The bytes of one node: in all histories, in float32, in the widest, and of what is carried.
  int64_t stored_row() const;
  int64_t float_row() const;
  int64_t widest_row() const;
  int64_t carried_row() const;

  /// The stores themselves. On disk each has `file_rows`.
  PlanItem item(int64_t file_rows) const;
  /// The part of the pool that becomes resident.
  int64_t pool_bytes() const;
  /// The rows for all nodes that live only during layer-wise inference.
  int64_t inference_bytes() const;

  /// The rows of each gradient history, in a process that holds so many `nodes`.
  int64_t gradient_rows(int64_t nodes) const;
  PlanItem gradient_item() const;

 private:
  const Sizing* run_;
  HistoryShape shape_;
  HistoryStores stores_;
};

}  // namespace hindsight
