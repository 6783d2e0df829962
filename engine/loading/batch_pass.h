#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/engine/graph/batch_transit.h>
#include <hindsight/io/rows/read_schedule.h>

namespace hindsight {

/// The batches of one pass. Asked for in order, each is listed once although it is also its
/// predecessor's `next`. Thread-safe.
class BatchPass {
 public:
  BatchPass(const std::shared_ptr<const ClusterBatches>& grouping, int64_t epoch)
      : grouping_(grouping),
        groups_(grouping->groups(epoch)),
        halos_(std::make_shared<const ReadSchedule>(grouping->clusters().num_nodes(),
                                                    std::ssize(groups_),
                                                    [grouping, groups = groups_](int64_t step) {
                                                      return grouping->nodes(groups[step]).halo;
                                                    })) {}

  std::shared_ptr<const BatchNodes> nodes(int64_t index) {
    if (index >= std::ssize(groups_)) return nullptr;
    std::unique_lock lock(mutex_);
    if (latest_index_ == index) return latest_;
    lock.unlock();
    auto listed = std::make_shared<const BatchNodes>(grouping_->nodes(groups_[index]));
    lock.lock();
    latest_index_ = index;
    return latest_ = std::move(listed);
  }

  int64_t size() const { return std::ssize(groups_); }
  const ClusterBatches::Group& clusters(int64_t index) const { return groups_[index]; }

  const std::shared_ptr<const ReadSchedule>& halos() const { return halos_; }

  Lookahead ahead_of(int64_t index) {
    return {.next = nodes(index + 1), .halos = index == 0 ? halos_ : nullptr};
  }

 private:
  std::shared_ptr<const ClusterBatches> grouping_;
  std::vector<ClusterBatches::Group> groups_;
  std::shared_ptr<const ReadSchedule> halos_;
  std::mutex mutex_;
  int64_t latest_index_ = -1;
  std::shared_ptr<const BatchNodes> latest_;
};

}  // namespace hindsight
