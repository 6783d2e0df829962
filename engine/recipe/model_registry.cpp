#include <algorithm>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/recipe/model_registry.h>

namespace hindsight {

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

}  // namespace hindsight
