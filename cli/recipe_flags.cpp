#include <fmt/format.h>

#include <hindsight/cli/recipe_flags.h>

namespace hindsight {

std::set<std::string> with_source_keys(std::set<std::string> keys) {
  keys.insert(
      {"root",          "mirror",        "original-data",   "edges",           "features",
       "labels",        "id-column",     "label-column",    "feature-columns", "split-column",
       "source-column", "target-column", "weight-column",   "edge-header",     "node-header",
       "separator",     "decimal",       "feature-triples", "id-features",     "attribute-columns",
       "feature-width", "sparse-column", "count-line",      "first-id",        "one-node-type",
       "comment-lines", "encoding",      "exact-ids"});
  return keys;
}

std::set<std::string> with_labeled_source_keys(std::set<std::string> keys) {
  keys.insert({"split", "split-seed", "val-data", "test-data", "missing-label",
               "labels-are-classes", "allow-label-copy", "allow-split-overlap"});
  return with_source_keys(std::move(keys));
}

RecipeFlags::RecipeFlags(CLI::App& command, const std::set<std::string>& only) {
  for (const RecipeKey& key : run_keys()) {
    if (only.contains(key.name)) add(command, key);
  }
}

RecipeFlags::RecipeFlags(CLI::App& command, const ModelRegistry& models) {
  for (const RecipeKey& key : models.keys()) add(command, key)->group("Model");
  for (const RecipeKey& key : run_keys()) {
    if (command.get_option_no_throw("--" + key.name) == nullptr) add(command, key);
  }
}

CLI::Option* RecipeFlags::add(CLI::App& command, const RecipeKey& key) {
  const std::string usual = key.get(Recipe());
  CLI::Option* flag = nullptr;
  if (key.type == KeyType::kSwitch) {
    flag = command.add_flag(fmt::format("--{0},--no-{0}{{false}}", key.name))
               ->description(key.help + (usual == "true" ? " (the default)" : ""));
  } else {
    flag = command.add_option("--" + key.name)
               ->description(key.help)
               ->type_name(key.syntax)
               ->default_str(usual);
  }
  flags_.emplace_back(key, flag);
  return flag;
}

void RecipeFlags::operator()(Recipe& recipe) const {
  for (const auto& [key, flag] : flags_) {
    if (!flag->empty()) key.set(recipe, flag->results().back());
  }
}

}  // namespace hindsight
