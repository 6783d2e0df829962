#pragma once

#include <ATen/Parallel.h>

#include <hindsight/core/cpu_limits.h>
#include <hindsight/core/parallel.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

/// Sets LibTorch's thread count as `options` ask, or lowers it to a container's quota. Ranks call
/// it together, and all take the fewest of any, since each step waits for the slowest.
inline void use_threads(TrainOptions& options) {
  const Ranks& ranks = options.ranks;
  if (ranks.several()) {
    options.threads = ranks.together().min_of(
        options.threads > 0 ? options.threads : usual_threads(ranks.cores(), ranks.local_size()));
  }
  if (options.threads == 0 && at::get_num_threads() > thread_limit())
    options.threads = thread_limit();
  if (options.threads == 0) return;
  at::set_num_threads(static_cast<int>(options.threads));
  set_thread_count(static_cast<int>(options.threads));
}

}  // namespace hindsight
