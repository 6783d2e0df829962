#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include <hindsight/cli/console.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/io/disk/file_lock.h>
#include <hindsight/sweep/run_record.h>

namespace hindsight {

/// Throws InputError if a later version wrote the run's recipe or checkpoint. It comes before all
/// other work on the folder. Missing or damaged files are left to their readers.
void require_known_run(const std::filesystem::path& run, const ModelRegistry& models,
                       bool with_checkpoint = true);

/// What a resumed run starts from, before `set_by_user`: the run's recipe, if it has one. Where its
/// bytes live is left open again if the user changes the memory or the number of `ranks`, and with
/// those its threads and its GPU.
Recipe recorded_recipe(const std::filesystem::path& run, const ModelRegistry& models,
                       const Ranks& ranks, const std::function<void(Recipe&)>& set_by_user);

/// The path or name of a run's data; empty if it has no record of that.
std::string recorded_data(const std::filesystem::path& run);

/// What `--out` holds. Without a folder it does nothing, and on all ranks but the first it only
/// reads.
class RunFolder {
 public:
  /// Claims the folder before any work, so that no run ends with nowhere to put its results. To
  /// `resume`, it may hold an earlier run.
  RunFolder(std::filesystem::path folder, bool resume, ModelRegistry models, Ranks ranks);

  /// The recipe to train by: the earlier run's if there is one, and otherwise the default, as
  /// `set_by_user` changes it. Throws InputError if that would change an earlier run's numbers.
  Recipe recipe(const std::function<void(Recipe&)>& set_by_user) const;

  /// An automatic choice of `io` is not recorded, so that the run still works where it is refused.
  void save_recipe(Recipe recipe, IoMethod asked_io) const;
  /// Adds to the record of the files that the run has read.
  void save_inputs(const std::set<std::filesystem::path>& opened) const;
  /// Adds what the checkpoint knows of the data, if there is one. An earlier record stays in it, if
  /// that was of another build, machine, or number of threads or ranks.
  void save_provenance(Json facts, const DiskOptions& disk) const;
  /// Call it once the metrics have their last line.
  void save_report(const Recipe& recipe, const std::string& data) const;
  /// Appends a line. An epoch's replaces any that an earlier run wrote after its last checkpoint.
  void add_metrics(const Json& line);
  void write(const std::string& name, const std::function<void(std::ostream&)>& fill) const;

 private:
  void claim();
  void require_usable() const;
  bool writes() const { return lock_.has_value(); }

  std::filesystem::path folder_;
  bool resume_;
  ModelRegistry models_;
  Ranks ranks_;
  std::optional<LockFile> lock_;
  std::vector<std::pair<int64_t, std::string>> epoch_lines_;
};

}  // namespace hindsight
