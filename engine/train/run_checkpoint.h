#pragma once

#include <optional>
#include <span>
#include <string>

#include <hindsight/engine/learn/training_state.h>
#include <hindsight/engine/methods/training_method.h>
#include <hindsight/engine/prepare/prepared_run.h>

namespace hindsight {

/// Saves and resumes one run. Its arguments must outlive it, and ranks make the same calls
/// together.
class RunCheckpoint {
 public:
  RunCheckpoint(const PreparedRun& run, const MethodRun& method) : run_(&run), method_(&method) {}

  /// Changes with the data, its splits, its clusters and its batches.
  const std::string& fingerprint();

  /// Restores `state` from the run's checkpoint, if it is to resume and there is one. Throws
  /// InputError if that is of another run.
  std::optional<OpenCheckpoint> resume(TrainingState& state);
  /// `evaluated` tells whether an evaluation has followed the last step.
  void save(const TrainingState& state, bool evaluated);

 private:
  std::string fingerprint_with(std::span<const std::string> checksums) const;

  const PreparedRun* run_;
  const MethodRun* method_;
  std::string fingerprint_;  // Empty until it is needed.
};

}  // namespace hindsight
