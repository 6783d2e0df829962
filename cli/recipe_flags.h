#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include <hindsight/engine/recipe.h>

namespace hindsight {

/// A flag for each recipe key. A switch has two: `--name` and `--no-name`.
class RecipeFlags {
 public:
  RecipeFlags() = default;
  /// Adds the keys in `only` to `command`, or all of them.
  explicit RecipeFlags(CLI::App& command, const std::set<std::string>& only = {});

  /// Sets the keys whose flags were given.
  void apply(Recipe& recipe) const;

 private:
  std::vector<std::pair<const RecipeKey*, const CLI::Option*>> flags_;
};

}  // namespace hindsight
