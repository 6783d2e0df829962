#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/engine/recipe/model_registry.h>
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

/// One setting: `name = value` in a recipe file, and `--name value` on the command line.
struct RecipeKey {
  std::string name;
  KeyType type;
  std::string syntax;  ///< Such as "N" or "adam|sgd".
  std::string help;
  /// Reads the value as it is written in a flag. Throws InputError.
  std::function<void(Recipe&, std::string_view)> set;
  /// Writes the value in that form; empty if there is none.
  std::function<std::string(const Recipe&)> get;
};

/// How JSON spells a key or a word: with one underscore for whatever lies between its parts.
inline std::string json_name(std::string_view name) {
  std::string spelt;
  for (const char letter : name) {
    const bool between = letter == '-' || letter == ' ' || letter == ',';
    if (!between || !spelt.ends_with('_')) spelt += between ? '_' : letter;
  }
  return spelt;
}

/// A key's value as JSON of its own type, from its text in a flag.
template <typename Json>
Json json_value(KeyType type, const std::string& text) {
  if (type == KeyType::kText || type == KeyType::kNamedNumbers) return text;
  const Json parsed = Json::parse(type == KeyType::kNumbers ? "[" + text + "]" : text, nullptr,
                                  /*allow_exceptions=*/false);
  return parsed.is_discarded() ? Json(text) : parsed;
}

/// The keys that every run has, whatever its model.
const std::vector<RecipeKey>& run_keys();
/// The keys of `models`, and then the run_keys().
std::vector<RecipeKey> recipe_keys(const ModelRegistry& models);

/// Throws InputError, with the nearest name, if `keys` have none of this one.
const RecipeKey& find_key(const std::vector<RecipeKey>& keys, const std::string& name);

/// Whether a key says only on what a run computes, where its bytes live, or what it reports.
bool is_circumstantial(const std::string& key);

/// Sets the keys that a TOML file has, and leaves the others. Paths of data may be relative to it.
/// Throws InputError, with the line.
void read_recipe(const std::filesystem::path& file, Recipe& recipe, const ModelRegistry& models);

/// The migration of what release 0.1 stored. It had no `data-rules`, `sampler` or
/// `batch-statistics`, so this gives them the values under which its runs and sweeps behave as they
/// did.
void keep_first_release_defaults(Recipe& recipe, const ModelRegistry& models);

/// TOML that read_recipe turns back into `recipe`.
std::string to_toml(const Recipe& recipe, const ModelRegistry& models);

/// Whether a recipe key's value may be the path of data.
bool names_a_file(const std::string& key);

/// `path` as seen from `folder`, if it exists there. Anything else may be a dataset's name.
std::string beside(const std::filesystem::path& folder, const std::string& path);

/// The file `name` as seen from `folder`, or if there is none, the ready recipe of that name.
std::filesystem::path find_recipe(const std::string& name,
                                  const std::filesystem::path& folder = {});

}  // namespace hindsight
