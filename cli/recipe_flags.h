#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include <hindsight/engine/recipe/recipe.h>

namespace hindsight {

/// `keys`, and those that say where a source's edges and features are and how to read them.
std::set<std::string> with_source_keys(std::set<std::string> keys);
/// The same, with those for its labels and splits too.
std::set<std::string> with_labeled_source_keys(std::set<std::string> keys);

/// A flag for each recipe key. A switch has two: `--name` and `--no-name`.
class RecipeFlags {
 public:
  RecipeFlags() = default;
  /// Adds those of run_keys() that are in `only` to `command`.
  RecipeFlags(CLI::App& command, const std::set<std::string>& only);
  /// Adds all keys, those of `models` too.
  RecipeFlags(CLI::App& command, const ModelRegistry& models);

  /// Sets the keys whose flags were given.
  void operator()(Recipe& recipe) const;

 private:
  CLI::Option* add(CLI::App& command, const RecipeKey& key);

  std::vector<std::pair<RecipeKey, const CLI::Option*>> flags_;
};

}  // namespace hindsight
