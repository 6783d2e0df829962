#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <hindsight/core/edit_distance.h>
#include <hindsight/core/error.h>
#include <hindsight/engine/recipe/recipe_paths.h>
#include <hindsight/sweep/study_plan.h>

namespace hindsight {
namespace {

using DimensionKind = Dimension::Kind;

std::vector<int64_t> seeds_entry(const toml::node& value) {
  std::vector<int64_t> seeds;
  if (const toml::array* list = value.as_array()) {
    for (const toml::node& seed : *list) seeds.push_back(whole_entry("a seed", seed, 0, INT64_MAX));
    if (seeds.empty() || std::set(seeds.begin(), seeds.end()).size() < seeds.size()) {
      throw InputError("seeds must list at least one seed, and each once");
    }
    return seeds;
  }
  seeds.resize(whole_entry("seeds, unless it is a list,", value, 1, 10'000));
  std::iota(seeds.begin(), seeds.end(), 0);
  return seeds;
}

Dimension listed_values(const RecipeKey& key, const toml::node& value, DimensionKind kind) {
  const toml::array* list = value.as_array();
  if (list == nullptr || list->empty()) {
    throw InputError("{} needs a list of values here; a single value goes under [set]", key.name);
  }
  Dimension dimension{.kind = kind};
  for (const toml::node& item : *list) dimension.values.push_back(flag_text(item));
  return dimension;
}

Dimension range_of_values(const RecipeKey& key, const toml::node& value) {
  const toml::table* table = value.as_table();
  const bool uniform = table != nullptr && table->contains("uniform");
  const toml::array* ends = table != nullptr && table->size() == 1
                                ? table->get_as<toml::array>(uniform ? "uniform" : "log-uniform")
                                : nullptr;
  const bool whole = key.type == KeyType::kInteger;
  if (ends == nullptr || ends->size() != 2 || (!whole && key.type != KeyType::kNumber)) {
    throw InputError(
        "{} needs a list to choose from or, if it is a number, {{ uniform = [least, most] }} or "
        "{{ log-uniform = [least, most] }}",
        key.name);
  }
  Dimension range{.kind = uniform ? DimensionKind::kUniform : DimensionKind::kLogUniform,
                  .values = {flag_text(ends->front()), flag_text(ends->back())},
                  .least = ends->front().value_or<double>(NAN),
                  .most = ends->back().value_or<double>(NAN),
                  .whole = whole};
  if (!std::isfinite(range.most - range.least) || range.least >= range.most ||
      (!uniform && range.least <= 0)) {
    throw InputError("the range of {} must rise, and if it is log-uniform start above 0", key.name);
  }
  return range;
}

Dimension dimension_of(const std::string& part, const RecipeKey& key, const toml::node& value) {
  if (key.name == "seed") throw InputError("give `seeds` for the whole study, instead of seed");
  if (part == "set") return {.values = {flag_text(value)}};
  if (part == "grid") return listed_values(key, value, DimensionKind::kGrid);
  return value.is_array() ? listed_values(key, value, DimensionKind::kChoice)
                          : range_of_values(key, value);
}

[[noreturn]] void refuse_entry(const std::string& name, std::vector<std::string> known,
                               const std::vector<RecipeKey>& keys) {
  if (std::ranges::count(keys, name, &RecipeKey::name) > 0 && name != "seed") {
    throw InputError("{} is a recipe key; put it under [set], [grid] or [random]", name);
  }
  known.insert(known.end(),
               {"data", "recipe", "seeds", "set", "grid", "random", "samples", "search-seed"});
  throw InputError("there is no entry '{}' here; the nearest is '{}'", name,
                   *std::ranges::min_element(known, {}, [&](const std::string& other) {
                     return edit_distance(name, other);
                   }));
}

}  // namespace

const toml::table& table_entry(const std::string& name, const toml::node& value) {
  if (const toml::table* table = value.as_table()) return *table;
  throw InputError("{0} must be a table, as in [{0}]", name);
}

std::string text_entry(const std::string& name, const toml::node& value) {
  std::string text = value.value_exact<std::string>().value_or("");
  if (text.empty()) throw InputError("{} must be text in quotes, and not empty", name);
  return text;
}

int64_t whole_entry(const std::string& name, const toml::node& value, int64_t least, int64_t most) {
  const auto* number = value.as_integer();
  if (number == nullptr) throw InputError("{} must be a whole number", name);
  require_range(name, number->get(), least, most);
  return number->get();
}

void StudyPlan::apply(const toml::table& section, const std::vector<std::string>& handled,
                      const std::filesystem::path& folder, const std::vector<RecipeKey>& keys) {
  std::set<std::string> named;
  const auto read_keys = [&](const std::string& part, const toml::node& table) {
    for_each_entry(
        table_entry(part, table), [&](const std::string& key_name, const toml::node& value) {
          const RecipeKey& key = find_key(keys, key_name);
          if (!named.insert(key.name).second) {
            throw InputError("{} is in more than one of set, grid and random; keep one", key.name);
          }
          space[key.name] = dimension_of(part, key, value);
          if (names_a_file(key.name)) {
            for (std::string& path : space[key.name].values) path = beside(folder, path);
          }
          Recipe trial;
          for (const std::string& text : space[key.name].values) key.set(trial, text);
        });
  };
  for_each_entry(section, [&](const std::string& entry, const toml::node& value) {
    if (entry == "set" || entry == "grid" || entry == "random") {
      read_keys(entry, value);
    } else if (entry == "data") {
      data = beside(folder, text_entry(entry, value));
    } else if (entry == "recipe") {
      recipe = find_recipe(text_entry(entry, value), folder);
    } else if (entry == "seeds") {
      seeds = seeds_entry(value);
    } else if (entry == "samples") {
      samples = whole_entry(entry, value, 1, kMostSettings);
    } else if (entry == "search-seed") {
      search_seed = whole_entry(entry, value, 0, INT64_MAX);
    } else if (std::ranges::count(handled, entry) == 0) {
      refuse_entry(entry, handled, keys);
    }
  });
}

}  // namespace hindsight
