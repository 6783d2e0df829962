#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <hindsight/sweep/run_record.h>
#include <hindsight/sweep/sweep.h>

namespace hindsight {

struct TrialResult {
  enum class State : uint8_t { kPending, kDone, kFailed };

  std::string name;
  int64_t seed = 0;
  State state = State::kPending;
  std::string error;
  RunRecord run;  ///< If it is done.
};

/// A mean over seeds, and the sample's standard deviation if there are several.
struct Spread {
  double mean = 0;
  std::optional<double> deviation;
};

struct SettingResult {
  KeyValues varied;
  PublishedResult published;
  std::vector<TrialResult> trials;
  std::map<std::string, KeyType> varied_types;  ///< Text, unless it is listed.

  /// The runs that are done.
  std::vector<const RunRecord*> runs() const;
  /// The first of those with the best validation score; null if there are none.
  const TrialResult* best_trial() const;
  /// What their scores measure; empty if there are none.
  std::string metric() const;
  /// The spread of one figure over those runs; empty if there are none, or one lacks it.
  std::optional<Spread> spread(
      const std::function<std::optional<double>(const RunRecord&)>& figure) const;
  /// The seeds done, and then the mean validation score; zeros without one. Higher is better. The
  /// seeds come first, since a mean over those that survived would flatter an unstable setting.
  std::pair<size_t, double> rank() const;
};

struct StudyResult {
  std::string name;
  std::string data;
  std::vector<SettingResult> settings;

  /// The only setting, or the first of the highest rank. Null if none has a validation score.
  const SettingResult* chosen() const;
};

struct SweepResults {
  std::string title;
  std::vector<StudyResult> studies;
  std::vector<std::string> warnings;
  int64_t other_runs = 0;  ///< In the folder, but of no trial of this sweep.
};

TrialResult read_trial(const SweepFolder& folder, const std::string& name);

/// Whatever the trials of `sweep` have left in `folder` so far.
SweepResults read_results(const Sweep& sweep, const SweepFolder& folder);

/// Such as "hidden=16 lr=0.01".
std::string describe(const KeyValues& values);

}  // namespace hindsight
