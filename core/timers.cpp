#include <ctime>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>

#include <unistd.h>

#include <hindsight/core/timers.h>

namespace hindsight {
namespace {

// Per thread rather than passed down, because backward passes are called by LibTorch.
PhaseTimer*& innermost_timer() {
  thread_local PhaseTimer* timer = nullptr;
  return timer;
}

double seconds_since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) / 1e9);
}

// Field 22 of /proc/self/stat. The second field is the program's name, which may hold spaces.
double process_start() {
  std::string stat;
  std::getline(std::ifstream("/proc/self/stat"), stat, '\0');
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int field = 3; field < 22; ++field) fields >> skipped;
  double ticks = 0;
  return fields >> ticks ? ticks / static_cast<double>(sysconf(_SC_CLK_TCK)) : seconds_since_boot();
}

}  // namespace

double process_seconds() {
  static const double start = process_start();
  return seconds_since_boot() - start;
}

PhaseTimer::PhaseTimer(Phase phase) : enclosing_(innermost_timer()), phase_(phase) {
  if (enclosing_ == nullptr) return;
  profile_ = enclosing_->profile_;
  clock_ = enclosing_->clock_;
  listener_ = enclosing_->listener_;
  if (listener_ != nullptr) (*listener_)(phase_);
  start_ = clock_();
  innermost_timer() = this;
}

PhaseTimer::PhaseTimer(Profile& profile, Clock clock, const Listener* listener)
    : enclosing_(std::exchange(innermost_timer(), this)),
      profile_(&profile),
      clock_(clock),
      listener_(listener),
      phase_(Phase::kRest),
      start_(clock()) {
  if (listener_ != nullptr) (*listener_)(phase_);
}

PhaseTimer::~PhaseTimer() {
  if (profile_ == nullptr) return;
  const double seconds = clock_() - start_;
  (*profile_)[phase_] += seconds - claimed_;
  if (enclosing_ != nullptr) enclosing_->claimed_ += seconds;
  innermost_timer() = enclosing_;
  if (listener_ != nullptr && enclosing_ != nullptr) (*listener_)(enclosing_->phase_);
}

void PhaseTimer::add_products(double seconds, double flops) {
  if (profile_ == nullptr) return;
  (*profile_)[Phase::kProducts] += seconds;
  profile_->product_flops += flops;
  claimed_ += seconds;
}

}  // namespace hindsight
