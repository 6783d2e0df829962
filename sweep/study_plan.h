#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <hindsight/engine/recipe/toml_keys.h>
#include <hindsight/sweep/search_space.h>

namespace hindsight {

/// What the sections of a sweep file have said of a study so far.
struct StudyPlan {
  std::string name;
  std::string data;
  std::filesystem::path recipe;
  std::vector<int64_t> seeds;  ///< If empty, the recipe's.
  SearchSpace space;
  int64_t samples = 0;
  int64_t search_seed = 0;

  /// Overrides what `section` names. `handled` lists further entries, which the caller reads.
  /// Paths start at `folder`. Throws InputError, with the line.
  void apply(const toml::table& section, const std::vector<std::string>& handled,
             const std::filesystem::path& folder, const std::vector<RecipeKey>& keys);
};

// Each throws InputError, naming `name`, for a value of another kind.
const toml::table& table_entry(const std::string& name, const toml::node& value);
std::string text_entry(const std::string& name, const toml::node& value);
int64_t whole_entry(const std::string& name, const toml::node& value, int64_t least, int64_t most);

}  // namespace hindsight
