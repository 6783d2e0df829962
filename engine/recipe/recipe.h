#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <hindsight/engine/recipe/model_registry.h>
#include <hindsight/engine/recipe/recipe_key.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/io/load.h>

namespace hindsight {

/// A result from the literature, which reports show beside ours. The numbers are in percent.
struct PublishedResult {
  std::optional<double> score;
  std::optional<double> deviation;
  std::string source;
};

/// Everything that decides a run, apart from its data.
struct Recipe {
  ModelSettings model;
  LoadOptions data;
  TrainOptions train;
  std::string device = "auto";
  PublishedResult published;
};

/// The keys that every run has, whatever its model.
const std::vector<RecipeKey>& run_keys();
/// The keys of `models`, and then those.
std::vector<RecipeKey> recipe_keys(const ModelRegistry& models);

/// Throws InputError, with the nearest name, if `keys` have none of this one.
const RecipeKey& find_key(const std::vector<RecipeKey>& keys, const std::string& name);

/// Whether a key says only on what a run computes, where its bytes live, or what it reports.
bool is_circumstantial(const std::string& key);

/// Sets the keys that a TOML file has, and leaves the others. Paths of data may be relative to it.
/// Throws InputError, with the line.
void read_recipe(const std::filesystem::path& file, Recipe& recipe, const ModelRegistry& models);

/// The migration of what release 0.1 stored. It had neither `data-rules` nor `batch-statistics`,
/// so this gives them the values under which its runs and sweeps behave as they did.
void keep_first_release_defaults(Recipe& recipe, const ModelRegistry& models);

/// TOML that read_recipe turns back into `recipe`.
std::string to_toml(const Recipe& recipe, const ModelRegistry& models);

}  // namespace hindsight
