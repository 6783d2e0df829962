#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <hindsight/core/profile.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/io/storage.h>
#include <hindsight/runtime/ranks.h>

namespace hindsight {

/// The value of each metric that the task has, under its name in JSON. Classification has
/// `accuracy`, `mean_recall` and `micro_f1`, and `roc_auc` if that is the chosen metric.
struct Scores {
  std::map<std::string, double> values;

  /// Throws std::out_of_range if there is no such score.
  double at(const std::string& name) const { return values.at(name); }
  std::optional<double> get(Metric metric) const {
    const auto found = values.find(metric_name(metric));
    return found == values.end() ? std::nullopt : std::optional(found->second);
  }
};

/// Scores on each split that exists.
struct SplitScores {
  std::optional<Scores> train;
  std::optional<Scores> val;
  std::optional<Scores> test;
};

/// Of the rows that an epoch's steps pulled.
struct Staleness {
  /// The mean number of steps since they were pushed. A batch pushes to all histories in one step,
  /// so it is the same in each.
  double age = 0;
  /// For each history, the norm of stored minus recomputed rows over that of the recomputed ones,
  /// on a few clusters. Empty if nothing was pulled.
  std::vector<double> error;
  int64_t refreshes = 0;  ///< Between steps.
};

struct EpochReport {
  int64_t epoch = 0;  ///< From 1.
  double loss = 0;    ///< The mean over training nodes, with the terms that layers add.
  double lr = 0;
  double train_seconds = 0;
  double eval_seconds = 0;
  SplitScores scores;                 ///< Empty if this epoch was not evaluated.
  std::vector<double> history_error;  ///< Per history, if asked for; see InferenceOptions.
  Profile profile;                    ///< Of the training time, as are the rest.
  CacheCounts cache;                  ///< Scattered rows that were read from a store on disk.
  int64_t disk_read_bytes = 0;
  int64_t disk_written_bytes = 0;
  Staleness staleness;
  // Across ranks. Their bytes and counts, here and above, are added up; their waits are averaged.
  RankTraffic traffic;
  int64_t eval_exchanged_bytes = 0;
  CacheCounts remote_cache;  ///< Feature rows of other ranks.
};

struct TrainResult {
  std::vector<EpochReport> epochs;
  /// The first epoch with the best validation score, or the last if nothing was validated.
  int64_t best_epoch = 0;
  /// The chosen metric at that epoch, where the split exists.
  std::optional<double> best_val;
  std::optional<double> test;
  double epoch_seconds = 0;  ///< The median training time.

  const EpochReport& best() const { return epochs.at(best_epoch - 1); }
};

}  // namespace hindsight
