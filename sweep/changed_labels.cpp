#include <fstream>
#include <map>
#include <string>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/files/record_json.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/sweep/changed_labels.h>
#include <hindsight/sweep/run_record.h>

namespace hindsight {
namespace {

// Empty for a run that has not begun, or that release 0.1 made.
std::string recorded_labels_checksum(const std::filesystem::path& run) {
  const RecordJson facts =
      RecordJson::parse(std::ifstream(provenance_file(run)), nullptr, /*allow_exceptions=*/false);
  const auto found = facts.find("labels_checksum");
  return found != facts.end() && found->is_string() ? found->get<std::string>() : "";
}

std::string current_labels_checksum(const std::string& data, const Recipe& recipe,
                                    const Reporter& reporter) {
  LoadOptions options = recipe.data;
  options.reporter.on_progress = reporter.on_progress;
  options.disk = recipe.train.storage.disk;
  std::string checksum = labels_checksum(open_source(data, options));
  release_free_heap();
  return checksum;
}

}  // namespace

void require_unchanged_labels(const Sweep& sweep, const SweepFolder& folder,
                              const ModelRegistry& models, const Reporter& reporter) {
  std::map<std::string, std::string> checksums;  // By the data and how it is read.
  const auto check = [&](const Study& study, const Setting& setting, int64_t seed) {
    const std::filesystem::path run = folder.run(trial_name(setting, seed));
    const std::string recorded = recorded_labels_checksum(run);
    if (recorded.empty()) return;
    std::string& now =
        checksums[study.data + '\n' + to_toml({.data = setting.recipe.data}, models)];
    if (now.empty()) now = current_labels_checksum(study.data, setting.recipe, reporter);
    if (now == recorded) return;
    throw InputError(
        "the labels or splits of {} have changed since the trial in {} ran; give --out a new "
        "folder, or --only-report for the results on the earlier data",
        study.data, run.string());
  };
  for (const Study& study : sweep.studies) {
    for (const Setting& setting : study.settings) {
      for (const int64_t seed : study.seeds) check(study, setting, seed);
    }
  }
}

}  // namespace hindsight
