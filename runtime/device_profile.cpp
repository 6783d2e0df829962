#include <hindsight/runtime/device_profile.h>

namespace hindsight {

void DeviceProfile::enter(Phase phase) noexcept try {
  // No queue of a GPU is so long, so the oldest has passed and nothing waits.
  constexpr size_t kMostMarks = 4096;
  if (failure_ || (!marks_.empty() && marks_.back().first == phase)) return;
  marks_.emplace_back(phase, accelerator_->record_time());
  if (marks_.size() > kMostMarks) charge_oldest();
} catch (...) {
  failure_ = std::current_exception();
}

void DeviceProfile::finish(Profile& profile) {
  if (failure_) std::rethrow_exception(failure_);
  marks_.emplace_back(Phase::kRest, accelerator_->record_time());
  while (marks_.size() > 1) charge_oldest();
  profile.phase_seconds = charged_.phase_seconds;
}

void DeviceProfile::charge_oldest() {
  charged_[marks_[0].first] += accelerator_->seconds_between(*marks_[0].second, *marks_[1].second);
  marks_.pop_front();
}

}  // namespace hindsight
