#pragma once

#include <cstdint>
#include <filesystem>

#include <hindsight/core/reporter.h>
#include <hindsight/sweep/sweep.h>

namespace hindsight {

struct TrialOptions {
  std::string program;               ///< The name that `executable` goes by.
  std::filesystem::path executable;  ///< Has the `train` command, and the sweep's models.
  /// Takes every `shards`-th trial, from number `shard`, which counts from 0.
  int64_t shard = 0;
  int64_t shards = 1;
  bool retry = false;  ///< Runs trials that have failed before, too.
  int64_t gpus = 0;
  Reporter reporter;  ///< Its progress may throw, to stop the trials; they can be resumed.
};

/// Throws InputError if a trial in `folder` ran on other data than it would find now, since its
/// score would stand beside those of trials to come. It reads each graph once.
void require_unchanged_data(const Sweep& sweep, const SweepFolder& folder,
                            const ModelRegistry& models, const Reporter& reporter);

/// Runs each trial that is not done, or failed, or running in another sweep, in a process of its
/// own. A recipe's `threads` and `memory`, or else the machine's, are divided by the sweep's
/// `jobs`. Returns how many of this shard's trials stand as failed. Throws Error, once the
/// rest are done, if a signal stopped any.
int64_t run_trials(const Sweep& sweep, const SweepFolder& folder, const ModelRegistry& models,
                   const TrialOptions& options);

}  // namespace hindsight
