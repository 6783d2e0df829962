#include <algorithm>
#include <set>
#include <sstream>

#include <fmt/ranges.h>

#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/engine/recipe/toml_keys.h>
#include <hindsight/engine/recipe/value_syntax.h>

namespace hindsight {
namespace {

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

// A run's recipe spells out every key that its release had, even those that nobody would write.
bool is_recorded_by_first_release(const toml::table& section) {
  return section.contains("original-data") && section.contains("buffer-size") &&
         section.contains("eval-graphs") && !section.contains("data-rules");
}

}  // namespace

void read_recipe(const std::filesystem::path& file, Recipe& recipe, const ModelRegistry& models) {
  const std::vector<RecipeKey> keys = recipe_keys(models);
  const toml::table top = read_toml(file, "recipe", "lr = 0.01");
  for_each_entry(top, [&](const std::string& name, const toml::node& value) {
    const RecipeKey& key = find_key(keys, name);
    const std::string text = flag_text(value);
    key.set(recipe, names_a_file(name) ? beside(file.parent_path(), text) : text);
  });
  if (is_recorded_by_first_release(top)) keep_first_release_defaults(recipe, models);
}

void keep_first_release_defaults(Recipe& recipe, const ModelRegistry& models) {
  const std::string key = "batch-statistics";
  recipe.data.data_rules = 1;
  recipe.train.sampling.sampler = Sampler::kIndependent;
  const std::string& model = recipe.model.name;
  const bool known = model.empty() || std::ranges::count(models.names(), model) > 0;
  if (known && models.resolved({.name = model}).options.contains(key))
    recipe.model.options.try_emplace(key, "true");
}

std::string to_toml(const Recipe& recipe, const ModelRegistry& models) {
  std::string toml = fmt::format("{} = {}\n", kTomlVersionKey, kTomlVersion);
  for (const RecipeKey& key : recipe_keys(models)) {
    const std::string text = key.get(recipe);
    const bool left_open = text.empty() || (text == "auto" && key.get(Recipe()) == text);
    // A model's empty option is written, since its default may not be empty.
    if (left_open && !recipe.model.options.contains(key.name)) continue;
    toml += fmt::format("{} = {}\n", key.name, toml_value(key, text));
  }
  return toml;
}

bool names_a_file(const std::string& key) {
  return std::set<std::string>{"val-data", "test-data", "edges", "features", "labels"}.contains(
      key);
}

std::string beside(const std::filesystem::path& folder, const std::string& path) {
  std::error_code absent;
  const std::filesystem::path found = std::filesystem::canonical(folder / path, absent);
  return path.empty() || absent ? path : found.string();
}

std::filesystem::path find_recipe(const std::string& name, const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::error_code absent;
  fs::path given = folder / name;
  if (fs::exists(given, absent) && !fs::is_directory(given, absent)) return given;
  // The ready ones lie near the program: in an installation, the Python package or the checkout.
  const fs::path programs = fs::read_symlink("/proc/self/exe", absent).parent_path();
  for (const char* recipes : {"../share/hindsight/recipes", "../recipes", "../../../recipes"}) {
    fs::path ready = programs / recipes / (name + ".toml");
    if (fs::is_regular_file(ready, absent)) return ready;
  }
  return given;
}

}  // namespace hindsight
