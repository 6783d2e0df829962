#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <hindsight/engine/model_registry.h>
#include <hindsight/engine/recipe_key.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/io/load.h>

namespace hindsight {

/// Everything that decides a run, apart from its data.
struct Recipe {
  ModelSettings model;
  LoadOptions data;
  TrainOptions train;
  std::string device = "auto";
};

/// The keys that every run has, whatever its model.
const std::vector<RecipeKey>& run_keys();
/// The keys of `models`, and then those.
std::vector<RecipeKey> recipe_keys(const ModelRegistry& models);

/// Sets the keys that a TOML file has, and leaves the others. Throws InputError, with the line.
void read_recipe(const std::filesystem::path& file, Recipe& recipe, const ModelRegistry& models);

/// TOML that read_recipe turns back into `recipe`.
std::string to_toml(const Recipe& recipe, const ModelRegistry& models);

}  // namespace hindsight
