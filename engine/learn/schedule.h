#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include <hindsight/engine/train_options.h>

namespace hindsight {

/// Follows the validation score: which epoch is best, when to lower the rate, and when to stop.
class Schedule {
 public:
  explicit Schedule(const TrainOptions& options) : options_(&options), lr_(options.rate()) {}

  /// Takes an epoch's score, and returns whether it is the best so far.
  bool observe(int64_t epoch, double score) {
    const bool best = !best_score_ || score > *best_score_;
    if (best) {
      best_score_ = score;
      best_epoch_ = waiting_since_ = epoch;
    } else if (options_->lr_patience > 0 && epoch - waiting_since_ >= options_->lr_patience) {
      lr_ = std::min(lr_, std::max(lr_ * options_->lr_factor, options_->min_lr));
      waiting_since_ = epoch;
    }
    stop_ = options_->early_stop > 0 && epoch - best_epoch_ >= options_->early_stop;
    return best;
  }

  double lr() const { return lr_; }
  bool should_stop() const { return stop_; }

 private:
  const TrainOptions* options_;
  double lr_;
  std::optional<double> best_score_;
  int64_t best_epoch_ = 0;
  int64_t waiting_since_ = 0;
  bool stop_ = false;
};

}  // namespace hindsight
