#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hindsight {

// The files of a run's folder.
inline std::filesystem::path recipe_file(const std::filesystem::path& run) {
  return run / "recipe.toml";
}
inline std::filesystem::path checkpoint_file(const std::filesystem::path& run) {
  return run / "checkpoint";
}
inline std::filesystem::path metrics_file(const std::filesystem::path& run) {
  return run / "metrics.jsonl";
}
inline std::filesystem::path provenance_file(const std::filesystem::path& run) {
  return run / "run.json";
}

struct EpochRecord {
  int64_t epoch = 0;
  double loss = 0;
  double seconds = 0;  ///< Spent on training and evaluation, from the start to this epoch's end.
  std::optional<double> train;
  std::optional<double> val;
  std::optional<double> test;
  std::vector<double> history_error;
  std::optional<double> pull_age;
  std::vector<double> pull_error;
};

/// What a finished run left in its folder.
struct RunRecord {
  std::vector<EpochRecord> epochs;
  int64_t best_epoch = 0;
  std::optional<double> val;  ///< At the best epoch, as is `test`.
  std::optional<double> test;
  std::optional<double> test_accuracy;  ///< This and the recall are kept whatever the metric.
  std::optional<double> test_mean_recall;
  double epoch_seconds = 0;
  double edge_cut = 0;
  double peak_memory_mb = 0;
  std::vector<std::optional<double>> lipschitz;  ///< By layer.
  std::string metric;
  std::string fingerprint;  ///< Of its data.
  std::string recipe;       ///< As TOML.
  std::vector<std::pair<std::string, std::string>> provenance;

  double seconds() const { return epochs.empty() ? 0 : epochs.back().seconds; }
};

/// Empty unless the run has finished. Throws InputError if its files are damaged.
std::optional<RunRecord> read_run(const std::filesystem::path& run);

}  // namespace hindsight
