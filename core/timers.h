#pragma once

#include <chrono>
#include <functional>

#include <hindsight/core/profile.h>

namespace hindsight {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Seconds since this process began, to within a hundredth. Loading its libraries counts.
double process_seconds();

/// Charges the calling thread's time to a phase while it lives, less that of timers inside it.
class PhaseTimer {
 public:
  using Clock = double (*)();  ///< Seconds since any fixed moment.
  using Listener = std::function<void(Phase)>;

  /// Records into the profile of the enclosing timer; without one, does nothing.
  explicit PhaseTimer(Phase phase);
  /// Starts recording into `profile`. Time that no inner timer claims is Phase::kRest. The inner
  /// timers read `clock` too. A `listener`, which must outlive it, hears of each change of phase,
  /// and must not throw.
  explicit PhaseTimer(Profile& profile, Clock clock = process_seconds,
                      const Listener* listener = nullptr);
  PhaseTimer(const PhaseTimer&) = delete;
  PhaseTimer& operator=(const PhaseTimer&) = delete;
  ~PhaseTimer();

  /// Moves time to Phase::kProducts, for a kernel that interleaves products with other work.
  void add_products(double seconds, double flops);

 private:
  PhaseTimer* enclosing_;
  Profile* profile_ = nullptr;
  Clock clock_ = nullptr;
  const Listener* listener_ = nullptr;
  Phase phase_;
  double start_ = 0;
  double claimed_ = 0;  // By inner timers and add_products.
};

}  // namespace hindsight
