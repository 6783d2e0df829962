#pragma once

#include <ATen/Parallel.h>

#include <hindsight/engine/train_options.h>

namespace hindsight {

/// Sets LibTorch's thread count as `options` ask. Ranks call it together, and all take the fewest
/// of any, since each step waits for the slowest.
inline void use_threads(TrainOptions& options) {
  const Ranks& ranks = options.ranks;
  if (ranks.several())
    options.threads = ranks.min_of(options.threads > 0 ? options.threads : ranks.cores());
  if (options.threads > 0) at::set_num_threads(static_cast<int>(options.threads));
}

}  // namespace hindsight
