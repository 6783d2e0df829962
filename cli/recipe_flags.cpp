#include <fmt/format.h>

#include <hindsight/cli/recipe_flags.h>

namespace hindsight {

std::set<std::string> with_source_keys(std::set<std::string> keys) {
  keys.insert({"root",          "mirror",           "published",
               "edges",         "features",         "labels",
               "id-column",     "label-column",     "feature-columns",
               "split-column",  "source-column",    "target-column",
               "weight-column", "edge-header",      "node-header",
               "separator",     "decimal",          "feature-triples",
               "id-features",   "attribute-columns"});
  return keys;
}

std::set<std::string> with_labelled_source_keys(std::set<std::string> keys) {
  keys.insert({"split", "split-seed", "val-data", "test-data"});
  return with_source_keys(std::move(keys));
}

RecipeFlags::RecipeFlags(CLI::App& command, const std::set<std::string>& only) {
  const Recipe defaults;
  for (const RecipeKey& key : recipe_keys()) {
    if (!only.empty() && !only.contains(key.name)) continue;
    if (key.type == RecipeKey::Type::kSwitch) {
      const std::string help = key.help + (key.get(defaults) == "true" ? " (the default)" : "");
      flags_.emplace_back(
          &key,
          command.add_flag(fmt::format("--{0},--no-{0}{{false}}", key.name))->description(help));
    } else {
      flags_.emplace_back(&key, command.add_option("--" + key.name)
                                    ->description(key.help)
                                    ->type_name(key.syntax)
                                    ->default_str(key.get(defaults)));
    }
  }
}

void RecipeFlags::apply(Recipe& recipe) const {
  for (const auto& [key, flag] : flags_) {
    if (!flag->empty()) key->set(recipe, flag->results().back());
  }
}

}  // namespace hindsight
