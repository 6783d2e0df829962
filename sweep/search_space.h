#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <hindsight/engine/recipe/toml_keys.h>
#include <hindsight/sweep/sweep.h>

namespace hindsight {

/// The values that one key may take.
struct Dimension {
  enum class Kind : uint8_t {
    kFixed,
    kGrid,    ///< Each of `values`.
    kChoice,  ///< One of them at random.
    kUniform,
    kLogUniform,
  };

  Kind kind = Kind::kFixed;
  std::vector<std::string> values;
  double least = 0;
  double most = 0;
  bool whole = false;  ///< Whether a range holds whole numbers only, both ends included.

  bool random() const { return kind != Kind::kFixed && kind != Kind::kGrid; }
};

/// Reads the entry for `key` in the `section` "set", "grid" or "random". Throws InputError.
Dimension dimension_of(const std::string& section, const RecipeKey& key, const toml::node& value);

using SearchSpace = std::map<std::string, Dimension>;

inline constexpr int64_t kMostSettings = 100'000;

/// Every point of the grid, with each of `samples` draws of the random keys if there are any. A
/// draw depends only on `seed`, the key and its number, so that adding samples or keys keeps the
/// earlier ones. Throws InputError for more than kMostSettings.
std::vector<KeyValues> points_of(const SearchSpace& space, int64_t samples, uint64_t seed);

}  // namespace hindsight
