#include <algorithm>
#include <numeric>
#include <set>

#include <fmt/ranges.h>

#include <hindsight/core/edit_distance.h>
#include <hindsight/core/error.h>
#include <hindsight/core/random.h>
#include <hindsight/io/loading/formats.h>
#include <hindsight/sweep/search_space.h>

namespace hindsight {
namespace {

const toml::table& section_entry(const std::string& name, const toml::node& value) {
  if (const toml::table* section = value.as_table()) return *section;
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

// What the sections of a sweep file have said of a study so far.
struct StudyDraft {
  std::string name;
  std::string data;
  std::filesystem::path recipe;
  std::vector<int64_t> seeds;  // If empty, the recipe's.
  SearchSpace space;
  int64_t samples = 0;
  int64_t search_seed = 0;
};

class SweepReader {
 public:
  SweepReader(const std::filesystem::path& file, const ModelRegistry& models, SweepChanges changes)
      : file_(file),
        models_(models),
        keys_(recipe_keys(models)),
        changes_(std::move(changes)),
        top_(read_toml(file, "sweep", "data = \"cora\"")),
        folder_(std::filesystem::canonical(std::filesystem::absolute(file).parent_path())) {}

  Sweep read() const {
    Sweep sweep{.title = file_.stem().string()};
    std::vector<const toml::table*> sections;
    for_each_entry(top_, [&](const std::string& entry, const toml::node& value) {
      if (entry == "title") sweep.title = text_entry(entry, value);
      if (entry == "jobs") sweep.jobs = whole_entry(entry, value, 1, 1024);
      if (entry != "study") return;
      if (!value.is_array_of_tables()) throw InputError("begin each study with [[study]]");
      for (const toml::node& study : *value.as_array()) sections.push_back(study.as_table());
    });
    const toml::table only{{"name", sweep.title}};
    if (sections.empty()) sections.push_back(&only);

    bool has_quick_form = top_.contains("quick");
    for (const toml::table* section : sections) {
      has_quick_form = has_quick_form || section->contains("quick");
      draft_of(*section, !changes_.quick);  // A mistake in the other form shows now too.
      StudyDraft own;
      apply(*section, {"name", "quick"}, own);
      Study study = study_of(draft_of(*section, changes_.quick), own.space);
      if (std::ranges::count(sweep.studies, study.name, &Study::name) > 0) {
        throw InputError("{} has two studies named '{}'", file_.string(), study.name);
      }
      sweep.studies.push_back(std::move(study));
    }
    if (changes_.quick && !has_quick_form) {
      throw InputError("{} has no [quick] table; leave out --quick", file_.string());
    }
    return sweep;
  }

 private:
  StudyDraft draft_of(const toml::table& section, bool quick) const {
    StudyDraft draft;
    apply(top_, {"title", "jobs", "study", "quick"}, draft);
    apply(section, {"name", "quick"}, draft);
    for (const toml::table* level : {&top_, &section}) {
      for_each_entry(*level, [&](const std::string& entry, const toml::node& value) {
        if (entry == "name") draft.name = text_entry(entry, value);
        if (entry == "quick" && quick) apply(section_entry(entry, value), {}, draft);
      });
    }
    if (draft.name.empty()) {
      throw InputError("{}, line {}: a study needs a name", file_.string(),
                       section.source().begin.line);
    }
    if (!changes_.data.empty()) draft.data = changes_.data;
    return draft;
  }

  // Overrides what `section` names. `handled` lists further entries, which the caller reads.
  void apply(const toml::table& section, const std::vector<std::string>& handled,
             StudyDraft& draft) const {
    const std::filesystem::path folder = file_.parent_path();
    std::set<std::string> named;
    const auto read_keys = [&](const std::string& kind, const toml::table& keys) {
      for_each_entry(keys, [&](const std::string& name, const toml::node& value) {
        const RecipeKey& key = find_key(keys_, name);
        if (!named.insert(name).second)
          throw InputError("{} is in more than one of set, grid and random; keep one", name);
        draft.space[name] = dimension_of(kind, key, value);
        Recipe checked;
        for (std::string& text : draft.space[name].values) {
          if (names_a_file(name)) text = beside(folder, text);
          key.set(checked, text);
        }
      });
    };
    for_each_entry(section, [&](const std::string& entry, const toml::node& value) {
      if (entry == "set" || entry == "grid" || entry == "random") {
        read_keys(entry, section_entry(entry, value));
      } else if (entry == "data") {
        draft.data = beside(folder, text_entry(entry, value));
      } else if (entry == "recipe") {
        draft.recipe = find_recipe(text_entry(entry, value), folder);
      } else if (entry == "seeds") {
        draft.seeds = seeds_entry(value);
      } else if (entry == "samples") {
        draft.samples = whole_entry(entry, value, 1, kMostSettings);
      } else if (entry == "search-seed") {
        draft.search_seed = whole_entry(entry, value, 0, INT64_MAX);
      } else if (std::ranges::count(handled, entry) == 0) {
        refuse_entry(entry, handled);
      }
    });
  }

  [[noreturn]] void refuse_entry(const std::string& name, std::vector<std::string> known) const {
    if (std::ranges::count(keys_, name, &RecipeKey::name) > 0 && name != "seed") {
      throw InputError("{} is a recipe key; put it under [set], [grid] or [random]", name);
    }
    known.insert(known.end(),
                 {"data", "recipe", "seeds", "set", "grid", "random", "samples", "search-seed"});
    throw InputError("there is no entry '{}' here; the nearest is '{}'", name,
                     *std::ranges::min_element(known, {}, [&](const std::string& other) {
                       return edit_distance(name, other);
                     }));
  }

  // `own` has the keys that the study sets in its own section.
  Study study_of(const StudyDraft& draft, const SearchSpace& own) const try {
    if (draft.data.empty())
      throw InputError("it names no data; add `data = \"...\"`, or give --data");
    if (draft.samples == 0 &&
        std::ranges::any_of(draft.space, [](const auto& key) { return key.second.random(); })) {
      throw InputError("it has random keys; say how many settings to draw, as in `samples = 20`");
    }
    require_source(draft.data);
    Recipe base = default_recipe();
    base.train.history_error = true;
    if (!draft.recipe.empty()) read_recipe(draft.recipe, base, models_);
    Study study{.name = draft.name, .data = draft.data, .seeds = draft.seeds};
    // One spelling of a path, so that trials keep their names when run from another folder.
    std::error_code ignored;
    if (std::filesystem::exists(draft.data, ignored))
      study.data = std::filesystem::canonical(draft.data).string();
    if (study.seeds.empty()) study.seeds = {static_cast<int64_t>(base.train.seed)};
    std::set<std::string> hashes;
    for (const KeyValues& point : points_of(draft.space, draft.samples, draft.search_seed)) {
      Setting setting = setting_of(base, point, draft.space);
      setting.hash = hash_of(study.data, setting.recipe);
      for (const auto& [key, value] : point) {
        // Someone who varies where rows live wants to compare times, though no score will differ.
        const bool compared = setting.varied.contains(key) || own.contains(key);
        if (!compared || !is_circumstantial(key) || key.starts_with("published-")) continue;
        setting.hash =
            hash_of(fmt::format("{} {}={}", setting.hash, key, key_named(key).get(setting.recipe)));
      }
      if (hashes.insert(setting.hash).second) study.settings.push_back(std::move(setting));
    }
    return study;
  } catch (const InputError& error) {
    throw InputError("{}, study '{}': {}", file_.string(), draft.name, error.what());
  }

  Setting setting_of(const Recipe& base, const KeyValues& point, const SearchSpace& space) const {
    Setting setting{.recipe = base};
    Recipe& recipe = setting.recipe;
    for (const auto& [key, value] : point) key_named(key).set(recipe, value);
    if (changes_.recipe) changes_.recipe(recipe);
    if (recipe.train.seed != base.train.seed)
      throw InputError("give `seeds` in the file, instead of --seed");
    if (changes_.first_release) keep_first_release_defaults(recipe, models_);
    recipe.model = models_.resolved(recipe.model);
    recipe.train.seed = 0;
    validate(recipe.train);
    for (const std::string& separate : {recipe.data.val_data, recipe.data.test_data}) {
      if (!separate.empty()) require_source(separate);
    }
    for (const auto& [key, dimension] : space) {
      if (dimension.kind == Dimension::Kind::kFixed) continue;
      setting.varied[key] = key_named(key).get(recipe);
      setting.varied_types[key] = key_named(key).type;
    }
    return setting;
  }

  const RecipeKey& key_named(const std::string& name) const {
    return *std::ranges::find(keys_, name, &RecipeKey::name);
  }

  static std::string hash_of(std::string_view text) {
    return fmt::format("{:016x}", RandomKey().with(text).bits());
  }

  // Relative if it lies in the file's folder, so that trials keep their names when that moves.
  std::string portable(const std::filesystem::path& path) const {
    const std::filesystem::path inside = path.lexically_relative(folder_);
    return inside.empty() || *inside.begin() == ".." ? path.string() : "./" + inside.string();
  }

  // A sweep of release 0.1 keeps that release's default, and with it the names of its trials.
  Recipe default_recipe() const {
    Recipe recipe;
    if (changes_.first_release) recipe.train.gpu_aggregation = GpuAggregation::kCusparse;
    return recipe;
  }

  // Keys at their defaults are left out, so that a version with more keys gives the same names.
  std::string hash_of(const std::string& data, const Recipe& recipe) const {
    std::set<std::pair<std::string, std::string>> values;
    Recipe usual = default_recipe();
    usual.model.name = recipe.model.name;
    if (changes_.first_release) keep_first_release_defaults(usual, models_);
    usual.model = models_.resolved(usual.model);
    usual.model.name.clear();
    for (const RecipeKey& key : keys_) {
      if (is_circumstantial(key.name) || key.get(recipe) == key.get(usual)) continue;
      const std::string value = key.get(recipe);
      values.emplace(key.name, names_a_file(key.name) ? portable(value) : value);
    }
    std::string text = portable(data);
    for (const auto& [key, value] : values) ((text += '\0') += key + '=') += value;
    return hash_of(text);
  }

  std::filesystem::path file_;
  ModelRegistry models_;
  std::vector<RecipeKey> keys_;
  SweepChanges changes_;
  toml::table top_;
  std::filesystem::path folder_;
};

}  // namespace

Sweep read_sweep(const std::filesystem::path& file, const ModelRegistry& models,
                 const SweepChanges& changes) {
  return SweepReader(file, models, changes).read();
}

}  // namespace hindsight
