#include <algorithm>
#include <set>
#include <sstream>

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <hindsight/core/edit_distance.h>
#include <hindsight/core/error.h>
#include <hindsight/engine/recipe.h>
#include <hindsight/engine/value_syntax.h>

namespace hindsight {
namespace {

const RecipeKey& find_key(const std::vector<RecipeKey>& keys, std::string_view written) {
  std::string name(written);
  std::ranges::replace(name, '_', '-');
  const RecipeKey& nearest = *std::ranges::min_element(
      keys, {}, [&](const RecipeKey& key) { return edit_distance(name, key.name); });
  if (nearest.name == name) return nearest;
  throw InputError("there is no key '{}'; the nearest is '{}', and `train --help` lists all", name,
                   nearest.name);
}

// A TOML value as a flag would give it. Dotted names inside a table are joined up again.
// NOLINTNEXTLINE(misc-no-recursion): toml++ limits the depth
std::string flag_text(const toml::node& node, const std::string& path = "") {
  std::vector<std::string> items;
  if (const toml::table* table = node.as_table()) {
    for (const auto& [name, value] : *table) {
      items.push_back(flag_text(value, (path.empty() ? "" : path + ".") + std::string(name.str())));
    }
  } else if (const toml::array* array = node.as_array()) {
    for (const toml::node& value : *array) items.push_back(flag_text(value));
  } else {
    node.visit([&](const auto& value) {
      if constexpr (toml::is_number<decltype(value)> || toml::is_boolean<decltype(value)> ||
                    toml::is_string<decltype(value)>) {
        items.push_back(fmt::to_string(*value));
      } else {
        throw InputError("a recipe takes no dates or times");
      }
    });
  }
  const bool named = !path.empty() && !node.is_table();
  return fmt::format("{}{}", named ? path + "=" : "", fmt::join(items, ","));
}

std::string toml_string(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

// Large numbers are printed with an exponent, so each is a TOML integer or float as it stands.
std::string toml_value(const RecipeKey& key, const std::string& text) {
  if (key.type == KeyType::kText) return toml_string(text);
  if (key.type == KeyType::kNumbers) return "[" + text + "]";
  if (key.type != KeyType::kNamedNumbers) return text;
  std::map<std::string, double> values;
  Syntax<decltype(values)>::parse(text, values);
  std::vector<std::string> pairs;
  pairs.reserve(values.size());
  for (const auto& [name, value] : values)
    pairs.push_back(fmt::format("{} = {}", toml_string(name), value));
  return fmt::format("{{ {} }}", fmt::join(pairs, ", "));
}

}  // namespace

void read_recipe(const std::filesystem::path& file, Recipe& recipe, const ModelRegistry& models) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) {
    throw InputError("there is no recipe file {}; check the path", file.string());
  }
  toml::table table;
  try {
    table = toml::parse_file(file.string());
  } catch (const toml::parse_error& error) {
    throw InputError("{}, line {}: {}; a recipe is TOML in UTF-8, with lines such as `lr = 0.01`",
                     file.string(), error.source().begin.line, error.description());
  }
  if (table.empty()) {
    throw InputError("{} sets nothing; a recipe has lines such as `lr = 0.01`", file.string());
  }
  const std::vector<RecipeKey> keys = recipe_keys(models);
  std::set<std::string> seen;
  for (const auto& [name, value] : table) {
    try {
      const RecipeKey& key = find_key(keys, name.str());
      if (!seen.insert(key.name).second) throw InputError("{} is given twice; keep one", key.name);
      key.set(recipe, flag_text(value));
    } catch (const InputError& error) {
      throw InputError("{}, line {}: {}", file.string(), value.source().begin.line, error.what());
    }
  }
}

std::string to_toml(const Recipe& recipe, const ModelRegistry& models) {
  std::string toml;
  for (const RecipeKey& key : recipe_keys(models)) {
    const std::string text = key.get(recipe);
    const bool left_open = text.empty() || (text == "auto" && key.get(Recipe()) == text);
    // A model's empty option is written, since its default may not be empty.
    if (left_open && !recipe.model.options.contains(key.name)) continue;
    toml += fmt::format("{} = {}\n", key.name, toml_value(key, text));
  }
  return toml;
}

}  // namespace hindsight
