#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <hindsight/engine/option_list.h>

namespace hindsight {

struct Recipe;

/// One setting: `name = value` in a recipe file, and `--name value` on the command line.
struct RecipeKey {
  std::string name;
  KeyType type;
  std::string syntax;  ///< Such as "N" or "adam|sgd".
  std::string help;
  /// Reads the value as it is written in a flag. Throws InputError.
  std::function<void(Recipe&, std::string_view)> set;
  /// Writes it so; empty if there is none.
  std::function<std::string(const Recipe&)> get;
};

}  // namespace hindsight
