#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/core/random.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/engine/recipe/recipe_paths.h>
#include <hindsight/io/loading/formats.h>
#include <hindsight/sweep/study_plan.h>

namespace hindsight {
namespace {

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
      plan_of(*section, !changes_.quick);  // A mistake in the other form shows now too.
      Study study = study_of(plan_of(*section, changes_.quick), own_keys(*section));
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
  StudyPlan plan_of(const toml::table& section, bool quick) const {
    const std::filesystem::path folder = file_.parent_path();
    StudyPlan plan;
    plan.apply(top_, {"title", "jobs", "study", "quick"}, folder, keys_);
    plan.apply(section, {"name", "quick"}, folder, keys_);
    for (const toml::table* table : {&top_, &section}) {
      for_each_entry(*table, [&](const std::string& entry, const toml::node& value) {
        if (entry == "name") plan.name = text_entry(entry, value);
        if (entry == "quick" && quick) plan.apply(table_entry(entry, value), {}, folder, keys_);
      });
    }
    if (plan.name.empty()) {
      throw InputError("{}, line {}: a study needs a name", file_.string(),
                       section.source().begin.line);
    }
    if (!changes_.data.empty()) plan.data = changes_.data;
    return plan;
  }

  SearchSpace own_keys(const toml::table& section) const {
    StudyPlan plan;
    plan.apply(section, {"name", "quick"}, file_.parent_path(), keys_);
    return plan.space;
  }

  Study study_of(const StudyPlan& plan, const SearchSpace& own) const try {
    if (plan.data.empty())
      throw InputError("it names no data; add `data = \"...\"`, or give --data");
    if (plan.samples == 0 &&
        std::ranges::any_of(plan.space, [](const auto& key) { return key.second.random(); })) {
      throw InputError("it has random keys; say how many settings to draw, as in `samples = 20`");
    }
    require_source(plan.data);
    Recipe base{.train = {.history_error = true}};
    if (!plan.recipe.empty()) read_recipe(plan.recipe, base, models_);
    Study study{.name = plan.name, .data = plan.data, .seeds = plan.seeds};
    // One spelling of a path, so that trials keep their names when run from another folder.
    std::error_code ignored;
    if (std::filesystem::exists(plan.data, ignored))
      study.data = std::filesystem::canonical(plan.data).string();
    if (study.seeds.empty()) study.seeds = {static_cast<int64_t>(base.train.seed)};
    std::set<std::string> hashes;
    for (const KeyValues& point : points_of(plan.space, plan.samples, plan.search_seed)) {
      Setting setting = setting_of(base, point, plan.space);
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
    throw InputError("{}, study '{}': {}", file_.string(), plan.name, error.what());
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

  // Keys at their defaults are left out, so that a version with more keys gives the same names.
  std::string hash_of(const std::string& data, const Recipe& recipe) const {
    std::set<std::pair<std::string, std::string>> values;
    Recipe usual{.model = {.name = recipe.model.name}};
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

std::string trial_name(const Setting& setting, int64_t seed) {
  return fmt::format("{}-{}", setting.hash, seed);
}

}  // namespace hindsight
