#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <utility>

#include <hindsight/core/reporter.h>

namespace hindsight {

/// Reports on one task about twenty times a second, however often it is told.
class Progress {
 public:
  /// `task` must outlive it.
  Progress(Reporter reporter, std::string_view task, int64_t total)
      : reporter_(std::move(reporter)), task_(task), total_(std::max<int64_t>(total, 1)) {
    reporter_.progress(task_, 0, total_);
  }

  /// With no steps, it only calls the reporter, which may throw to stop the task.
  void advance(int64_t steps = 0) {
    done_ = std::min(done_ + steps, total_ - 1);
    const Clock::time_point now = Clock::now();
    if (now - reported_ < std::chrono::milliseconds(50)) return;
    reported_ = now;
    reporter_.progress(task_, done_, total_);
  }

  void finish() const { reporter_.progress(task_, total_, total_); }

 private:
  using Clock = std::chrono::steady_clock;

  Reporter reporter_;
  std::string_view task_;
  int64_t total_;
  int64_t done_ = 0;
  Clock::time_point reported_ = Clock::now();
};

}  // namespace hindsight
