#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <hindsight/engine/recipe/recipe.h>

namespace hindsight {

/// A value for each of some recipe keys, as flags would give them.
using KeyValues = std::map<std::string, std::string>;

/// One point of a search.
struct Setting {
  KeyValues varied;
  Recipe recipe;
  std::map<std::string, KeyType> varied_types;
  std::string hash;  ///< Of the data's name and every key that decides the result, but the seed.
};

/// One row of a sweep's table: settings that compete on one dataset, each run with every seed.
struct Study {
  std::string name;
  std::string data;
  std::vector<Setting> settings;
  std::vector<int64_t> seeds;
};

struct Sweep {
  std::string title;
  int64_t jobs = 1;  ///< Trials at once.
  std::vector<Study> studies;
};

/// What the command line changes in a sweep file.
struct SweepChanges {
  bool quick = false;
  std::string data;
  std::function<void(Recipe&)> recipe;
  /// Whether release 0.1 began the sweep's folder. Its trials keep their names and their defaults.
  bool first_release = false;
};

/// Reads a sweep file (docs/sweeps.md), and checks every setting. Throws InputError.
Sweep read_sweep(const std::filesystem::path& file, const ModelRegistry& models,
                 const SweepChanges& changes = {});

/// A trial's name says what it computes, so a sweep that is edited or reordered repeats nothing.
std::string trial_name(const Setting& setting, int64_t seed);

/// One setting with one seed. It points into its sweep.
struct Trial {
  const Study* study;
  const Setting* setting;
  int64_t seed;
  std::string name;
};

/// Each trial once, and seed by seed, so that a sweep that is cut short has something to say on
/// every setting.
std::vector<Trial> all_trials(const Sweep& sweep);

/// Where things are in a sweep's folder.
struct SweepFolder {
  std::filesystem::path path;

  std::filesystem::path trials() const { return path / "trials"; }
  std::filesystem::path runs() const { return path / "runs"; }
  std::filesystem::path run(const std::string& trial) const { return runs() / trial; }
  std::filesystem::path recipe(const std::string& trial) const { return note(trial, ".toml"); }
  std::filesystem::path log(const std::string& trial) const { return note(trial, ".log"); }
  std::filesystem::path failure(const std::string& trial) const { return note(trial, ".failed"); }
  std::filesystem::path lock(const std::string& trial) const { return note(trial, ".lock"); }

 private:
  std::filesystem::path note(const std::string& trial, const char* ending) const {
    return trials() / (trial + ending);
  }
};

}  // namespace hindsight
