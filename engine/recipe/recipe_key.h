#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <hindsight/engine/recipe/option_list.h>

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

}  // namespace hindsight
