#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/recipe/model_registry.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/engine/recipe/value_syntax.h>

namespace hindsight {
namespace {

struct SharedDefault {
  std::string value;
  std::vector<std::string> models;
};

// An option of any of the registered models, as one recipe key.
struct MergedOption {
  RecipeKey key;
  std::vector<SharedDefault> defaults;
};

void require_usable_name(const std::string& model, const std::string& name) {
  constexpr std::array kCommandFlags{
      "model", "recipe", "out",  "resume", "profile", "estimate",    "json",          "help",
      "quick", "data",   "jobs", "shard",  "retry",   "only-report", "format-version"};
  const bool well_formed =
      !name.empty() && name.front() >= 'a' && !name.starts_with("no-") &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  if (!well_formed) {
    throw InputError(
        "{} declares the option '{}'; a name has lower-case letters, digits and hyphens, and "
        "begins with a letter but not with 'no-'",
        model, name);
  }
  // These came after the first release, so they yield to a model's option of the same name.
  constexpr std::array kLaterKeys{"missing-label",       "labels-are-classes", "allow-label-copy",
                                  "allow-split-overlap", "data-rules",         "sparse-column",
                                  "count-line",          "first-id",           "one-node-type",
                                  "comment-lines",       "encoding",           "exact-ids",
                                  "graph-on-device",     "replay-steps"};
  if (std::ranges::count(kLaterKeys, name) > 0) return;
  if (std::ranges::count(kCommandFlags, name) > 0 ||
      std::ranges::count(run_keys(), name, &RecipeKey::name) > 0) {
    throw InputError("{} declares the option '{}', which every run has; rename it", model, name);
  }
}

template <typename T>
std::string respelled(const std::string& name, std::string_view text) {
  T value{};
  parse_value<Syntax<T>>(name, text, value);
  return Syntax<T>::format(value);
}

// Checks the type alone, since the range depends on a model that may be named later. Equal values
// get equal text, so that a resumed run can compare them.
std::string canonical_text(const std::string& name, KeyType type, std::string_view text) {
  if (type == KeyType::kSwitch) return respelled<bool>(name, text);
  if (type == KeyType::kInteger) return respelled<int64_t>(name, text);
  if (type == KeyType::kNumber) return respelled<double>(name, text);
  if (type == KeyType::kNumbers) return respelled<std::vector<double>>(name, text);
  return std::string(text);
}

RecipeKey key_of(const OptionList::Option& option) {
  return {.name = option.name,
          .type = option.type,
          .syntax = option.syntax,
          .help = option.help,
          .set =
              [name = option.name, type = option.type](Recipe& recipe, std::string_view text) {
                recipe.model.options[name] = canonical_text(name, type, text);
              },
          .get =
              [name = option.name](const Recipe& recipe) {
                const auto found = recipe.model.options.find(name);
                return found == recipe.model.options.end() ? "" : found->second;
              }};
}

void merge_option(const std::string& model, const OptionList::Option& option,
                  std::vector<MergedOption>& merged) {
  require_usable_name(model, option.name);
  auto same = std::ranges::find(merged, option.name,
                                [](const MergedOption& other) { return other.key.name; });
  if (same == merged.end()) same = merged.insert(same, {.key = key_of(option)});
  if (same->key.type != option.type) {
    throw InputError("{} and {} both declare the option '{}', but of different types; rename one",
                     same->defaults.front().models.front(), model, option.name);
  }
  auto shared = std::ranges::find(same->defaults, option.get(), &SharedDefault::value);
  if (shared == same->defaults.end()) shared = same->defaults.insert(shared, {option.get()});
  shared->models.push_back(model);
}

// Such as "0 for gin; 0.5 for sage, gcn".
std::string defaults_text(const std::vector<SharedDefault>& defaults, size_t num_models) {
  std::vector<std::string> parts;
  for (const auto& [value, models] : defaults) {
    const std::string shown = value.empty() ? "empty" : value;
    parts.push_back(models.size() == num_models
                        ? shown
                        : fmt::format("{} for {}", shown, fmt::join(models, ", ")));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace

ModelRegistry& ModelRegistry::add(const ModelRegistry& others) {
  const std::vector<Entry> added = others.entries_;  // It may be this one.
  entries_.insert(entries_.end(), added.begin(), added.end());
  return *this;
}

std::vector<std::string> ModelRegistry::names() const {
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (entry.name.empty()) throw InputError("a registered model needs a name");
    if (std::ranges::count(names, entry.name) > 0) {
      throw InputError("two models are registered as '{}'; rename one", entry.name);
    }
    names.push_back(entry.name);
  }
  return names;
}

const ModelRegistry::Entry& ModelRegistry::find(const std::string& name) const {
  if (entries_.empty()) throw InputError("no model is registered");
  if (name.empty()) return entries_.front();
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found != entries_.end()) return *found;
  throw InputError("model must be one of {}; got '{}'", fmt::join(names(), ", "), name);
}

ModelRegistry::Draft ModelRegistry::draft_of(const ModelSettings& settings) const {
  const Entry& entry = find(settings.name);
  Draft draft = entry.draft();
  for (const auto& [name, text] : settings.options) {
    if (const OptionList::Option* option = draft.options.find(name)) {
      option->set(text);
      continue;
    }
    std::vector<std::string> owners;
    for (const Entry& other : entries_) {
      if (other.draft().options.find(name) != nullptr) owners.push_back(other.name);
    }
    if (owners.empty()) throw InputError("no model has an option '{}'", name);
    throw InputError("{} has no option '{}', which is for {}; leave it out, or change the model",
                     entry.name, name, fmt::join(owners, ", "));
  }
  draft.options.check();
  return draft;
}

ModelSettings ModelRegistry::resolved(const ModelSettings& settings) const {
  const Draft draft = draft_of(settings);
  ModelSettings whole{.name = find(settings.name).name};
  for (const OptionList::Option& option : draft.options.options()) {
    whole.options[option.name] = option.get();
  }
  return whole;
}

std::shared_ptr<ScalableGNN> ModelRegistry::make(const ModelSettings& settings,
                                                 const DataShape& shape) const {
  return draft_of(settings).make(shape);
}

std::vector<RecipeKey> ModelRegistry::keys() const {
  std::vector<RecipeKey> keys{
      {.name = "model",
       .type = KeyType::kText,
       .syntax = fmt::to_string(fmt::join(names(), "|")),
       .help = fmt::format("The model (by default {})", find("").name),
       .set = [](Recipe& recipe, std::string_view text) { recipe.model.name = text; },
       .get = [](const Recipe& recipe) { return recipe.model.name; }}};
  std::vector<MergedOption> merged;
  for (const Entry& entry : entries_) {
    const Draft draft = entry.draft();
    for (const OptionList::Option& option : draft.options.options()) {
      if (draft.options.find(option.name) != &option) {
        throw InputError("{} declares the option '{}' twice", entry.name, option.name);
      }
      merge_option(entry.name, option, merged);
    }
  }
  for (auto& [key, defaults] : merged) {
    key.help += fmt::format(" (by default {})", defaults_text(defaults, entries_.size()));
    keys.push_back(std::move(key));
  }
  return keys;
}

std::vector<RecipeKey> recipe_keys(const ModelRegistry& models) {
  std::vector<RecipeKey> keys = models.keys();
  for (const RecipeKey& key : run_keys()) {
    if (std::ranges::count(keys, key.name, &RecipeKey::name) == 0) keys.push_back(key);
  }
  return keys;
}

}  // namespace hindsight
