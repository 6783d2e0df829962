#include <fstream>

#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

enum class Flavor : uint8_t { kPlain, kSweet, kSour };

class Declaring : public Scripted {
 public:
  struct Options {
    bool gated = true;
    int64_t rounds = 3;
    double rate = 0.5;
    std::string tag = "mine";
    std::vector<double> mix{1, 2};
    Flavor flavor = Flavor::kSweet;
    std::vector<Flavor> flavors{Flavor::kSour};
    std::string extra;  // The name of one more option, if any.

    void declare(OptionList& list) {
      list.add("gated", gated, "Gated");
      list.add("rounds", rounds, "Rounds", 1, 9);
      list.add("rate", rate, "Rate", 0, 1);
      list.add("tag", tag, "Tag");
      list.add("mix", mix, "Mix");
      list.choice("flavor", flavor, {"plain", "sweet", "sour"}, "Flavor");
      list.choices("flavors", flavors, {"plain", "sweet", "sour"}, "Flavors");
      if (!extra.empty()) list.add(extra, gated, "Extra");
    }
  };

  Declaring(const DataShape& given_shape, Options given)
      : shape(given_shape), declared(std::move(given)) {}

  DataShape shape;
  Options declared;
};

ModelRegistry with_declaring(const Declaring::Options& defaults = {}) {
  return ModelRegistry().add<Declaring>("mine", defaults).add(ready_models());
}

Recipe recipe_of(const std::string& text, const ModelRegistry& models = with_declaring()) {
  const ScratchFolder folder;
  std::ofstream(folder / "mine.toml") << text;
  Recipe recipe;
  read_recipe(folder / "mine.toml", recipe, models);
  return recipe;
}

TEST(Registry, OptionsOfEveryTypeReachTheModelFromARecipeAndItsRecord) {
  const ModelRegistry models = with_declaring();
  Recipe recipe = recipe_of(
      "gated = false\nrounds = 7\nrate = 1e-1\ntag = ''\nmix = [0.5, 3]\nflavor = 'plain'\n"
      "flavors = ['sweet', 'plain']");
  recipe.model = models.resolved(recipe.model);
  EXPECT_EQ(recipe.model.name, "mine");
  const auto model = std::dynamic_pointer_cast<Declaring>(
      models.make(recipe_of(to_toml(recipe, models)).model, {5, 4, 3}));
  ASSERT_TRUE(model);
  EXPECT_EQ(model->shape.edge_attributes, 3);
  EXPECT_FALSE(model->declared.gated);
  EXPECT_EQ(model->declared.rounds, 7);
  EXPECT_EQ(model->declared.rate, 0.1);
  EXPECT_EQ(model->declared.tag, "");
  EXPECT_EQ(model->declared.mix, (std::vector{0.5, 3.0}));
  EXPECT_EQ(model->declared.flavor, Flavor::kPlain);
  EXPECT_EQ(model->declared.flavors, (std::vector{Flavor::kSweet, Flavor::kPlain}));
}

TEST(Registry, DefaultsAreEachModelsOwn) {
  const ModelRegistry models = with_declaring().add<Declaring>("other", {.rounds = 8});
  EXPECT_EQ(models.resolved({"mine"}).options.at("rounds"), "3");
  EXPECT_EQ(models.resolved({"other"}).options.at("rounds"), "8");
  EXPECT_FALSE(models.resolved({"gcn"}).options.contains("rounds"));
  const std::vector<RecipeKey> keys = models.keys();
  EXPECT_EQ(std::ranges::find(keys, "rounds", &RecipeKey::name)->help,
            "Rounds (by default 3 for mine; 8 for other)");
}

TEST(Registry, MistakesInValuesAreNamed) {
  const auto resolving = [](const std::string& text) {
    return [text] { with_declaring().resolved(recipe_of(text).model); };
  };
  EXPECT_THAT(resolving("rounds = 1.5"), Refuses("line 1", "rounds must be a whole number"));
  EXPECT_THAT(resolving("round = 1"), Refuses("line 1", "nearest is 'rounds'"));
  EXPECT_THAT(resolving("rounds = 10"), Refuses("rounds must be from 1 to 9, got 10"));
  EXPECT_THAT(resolving("rate = nan"), Refuses("rate must be from 0 to 1"));
  EXPECT_THAT(resolving("flavor = 'sweet,sour'"), Refuses("one of plain, sweet, sour"));
  EXPECT_THAT(resolving("flavors = ['sour', 'sour']"), Refuses("flavors", "each once"));
  EXPECT_THAT(resolving("flavors = []"), Refuses("flavors", "one or more"));
  EXPECT_THAT(resolving("alpha = 0.1"), Refuses("mine has no option 'alpha'", "appnp, gcn2"));
  EXPECT_THAT(resolving("model = 'yours'"), Refuses("one of mine, sage", "'yours'"));
}

TEST(Registry, ALaterKeyYieldsToAModelsOption) {
  const std::vector<RecipeKey> keys = recipe_keys(with_declaring({.extra = "encoding"}));
  EXPECT_EQ(std::ranges::count(keys, "encoding", &RecipeKey::name), 1);
  EXPECT_THAT(find_key(keys, "encoding").help, ::testing::Not(::testing::HasSubstr("UTF-8")));
}

TEST(Registry, MistakesInDeclarationsAreNamed) {
  const auto declaring = [](const std::string& name) {
    return [name] { with_declaring({.extra = name}).keys(); };
  };
  EXPECT_THAT(declaring("lr"), Refuses("mine", "'lr'", "every run has"));
  EXPECT_THAT(declaring("out"), Refuses("'out'", "every run has"));
  EXPECT_THAT(declaring("My_Option"), Refuses("'My_Option'", "lower-case"));
  EXPECT_THAT(declaring("rate"), Refuses("'rate' twice"));
  EXPECT_THAT(declaring("heads"), Refuses("mine and gat", "different types"));
  EXPECT_THAT([] { with_declaring().add<Declaring>("gat").keys(); }, Refuses("two models", "gat"));
  EXPECT_THAT([] { ModelRegistry().keys(); }, Refuses("no model is registered"));
}

}  // namespace
}  // namespace hindsight::test
