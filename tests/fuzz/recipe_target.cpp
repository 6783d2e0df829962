#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/tests/fuzz/targets.h>
#include <hindsight/tests/io/test_files.h>

// A registry needs a base class for its models. The real one needs LibTorch, so these targets must
// never be linked with the engine.
class hindsight::ScalableGNN {};

namespace hindsight::fuzz {
namespace {

struct EveryKindOfOption : ScalableGNN {
  enum class Word : uint8_t { kSum, kMean };
  struct Options {
    bool norm = true;
    int64_t layers = 2;
    double dropout = 0.5;
    std::string note = "a";
    std::vector<double> scales = {1, 2};
    std::vector<Word> words = {Word::kMean};

    void declare(OptionList& list) {
      list.add("norm", norm, "");
      list.add("layers", layers, "", 1, 100);
      list.add("dropout", dropout, "", 0, 1);
      list.add("note", note, "");
      list.add("scales", scales, "");
      list.choices("words", words, {"sum", "mean"}, "");
    }
  };

  EveryKindOfOption(const DataShape&, const Options&) {}
};

ModelRegistry one_model() { return ModelRegistry().add<EveryKindOfOption>("plain"); }

// Reads a recipe and writes it again.
std::string rewritten(const std::string& toml) {
  const test::ScratchFolder folder;
  test::write_bytes(folder / "recipe.toml", toml);
  const ModelRegistry models = one_model();
  Recipe recipe;
  read_recipe(folder / "recipe.toml", recipe, models);
  recipe.model = models.resolved(recipe.model);
  return to_toml(recipe, models);
}

// The file is a recipe, or else it is named after a key and holds the value of that flag.
bool read_settings(const Files& files) {
  const auto& [name, text] = *files.begin();
  for (const RecipeKey& key : run_keys()) {
    if (key.name != name) continue;
    Recipe recipe;
    key.set(recipe, text);
    key.get(recipe);
    return true;
  }
  const std::string written = rewritten(text);
  try {
    require(rewritten(written) == written, "a written recipe reads back the same");
  } catch (const InputError& fault) {
    throw Error("a written recipe does not read back: {}", fault.what());
  }
  return true;
}

std::vector<Files> recipe_seeds() {
  std::vector<Files> seeds = {
      {{"recipe", rewritten("lr = 0.1")}},
      {{"recipe", "words = ['sum', 'mean']\nscales = [0.5]\nmemory = '1.5GiB'\nbatch_size = 2\n"}},
      {{"memory", "1.5GiB"}}};
  for (const RecipeKey& key : run_keys()) {
    if (const std::string value = key.get(Recipe()); !value.empty()) {
      seeds.push_back({{key.name, value}});
    }
  }
  return seeds;
}

}  // namespace

Target recipe_target() {
  std::vector<std::string> words =
      words_in(R"(true nan inf -0.0 1e308 "auto" "1.5GiB" "" [] [1,2] {a.b=1} \u0000 ''' = ,)");
  for (const RecipeKey& key : recipe_keys(one_model())) {
    words.push_back(fmt::format("\n{} = ", key.name));
  }
  return {"recipe", recipe_seeds, read_settings, words};
}

}  // namespace hindsight::fuzz
