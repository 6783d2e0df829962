#pragma once

#include <deque>
#include <exception>
#include <utility>

#include <hindsight/core/profile.h>
#include <hindsight/runtime/accelerator.h>

namespace hindsight {

/// Splits an accelerator's time into phases, by events on its compute stream. The time that it
/// waits for the host belongs to the phase that it waits in.
class DeviceProfile {
 public:
  explicit DeviceProfile(Accelerator& accelerator) : accelerator_(&accelerator) {}

  /// Work that is queued from now on belongs to `phase`. Destructors call it, so a failure waits
  /// for `finish`.
  void enter(Phase phase) noexcept;
  /// Waits for the accelerator, and replaces the times of `profile` by its own.
  void finish(Profile& profile);

 private:
  void charge_oldest();

  Accelerator* accelerator_;
  std::deque<std::pair<Phase, EventPtr>> marks_;
  Profile charged_;
  std::exception_ptr failure_;
};

}  // namespace hindsight
