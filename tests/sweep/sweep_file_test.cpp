#include <fstream>
#include <set>

#include <hindsight/models/ready_models.h>
#include <hindsight/sweep/results.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;

Sweep sweep_of(const std::string& text, const SweepChanges& changes = {}) {
  const ScratchFolder folder;
  std::ofstream(folder / "base.toml") << "model = 'gat'\nlr = 0.25\nepochs = 7\nseed = 4";
  std::ofstream(folder / "mine.toml") << "data = 'cora'\n" << text;
  return read_sweep(folder / "mine.toml", ready_models(), changes);
}

std::vector<std::string> settings_of(const Study& study) {
  std::vector<std::string> settings;
  settings.reserve(study.settings.size());
  for (const Setting& setting : study.settings) settings.push_back(describe(setting.varied));
  return settings;
}

TEST(SweepFiles, AGridCrossesItsKeysOverTheBaseRecipe) {
  const Sweep sweep = sweep_of(
      "recipe = 'base.toml'\nset.epochs = 9\n[grid]\nheads = [2, 4]\nweight_decay = [0, 1e-3, "
      "0.001]");
  EXPECT_EQ(sweep.title, "mine");
  const Study& study = sweep.studies.at(0);
  EXPECT_THAT(settings_of(study),
              ElementsAre("heads=2 weight-decay=0", "heads=2 weight-decay=0.001",
                          "heads=4 weight-decay=0", "heads=4 weight-decay=0.001"));
  EXPECT_THAT(study.seeds, ElementsAre(4));
  const Recipe& last = study.settings.back().recipe;
  EXPECT_EQ(last.model.options.at("heads"), "4");
  EXPECT_EQ(last.train.weight_decay, 0.001);
  EXPECT_EQ(last.train.lr, 0.25);
  EXPECT_EQ(last.train.epochs, 9);
}

TEST(SweepFiles, StudiesThenTheQuickFormThenFlagsOverride) {
  const std::string text =
      "seeds = 3\ngrid.hidden = [8, 16]\nset = { epochs = 50, lr = 0.5 }\n"
      "[quick]\nseeds = [7]\nset.epochs = 2\n"
      "[[study]]\nname = 'a'\n"
      "[[study]]\nname = 'b'\ndata = 'ppi'\nset = { hidden = 4, epochs = 60 }\nquick.set.lr = "
      "0.125";
  const Sweep full = sweep_of(text);
  EXPECT_THAT(full.studies[0].seeds, ElementsAre(0, 1, 2));
  EXPECT_THAT(settings_of(full.studies[0]), ElementsAre("hidden=8", "hidden=16"));
  EXPECT_THAT(settings_of(full.studies[1]), ElementsAre(""));
  EXPECT_EQ(full.studies[1].data, "ppi");
  EXPECT_EQ(full.studies[1].settings[0].recipe.train.epochs, 60);

  const Study quick = sweep_of(text, {.quick = true, .data = "reddit"}).studies[1];
  EXPECT_THAT(quick.seeds, ElementsAre(7));
  EXPECT_EQ(quick.data, "reddit");
  EXPECT_EQ(quick.settings[0].recipe.train.epochs, 2);
  EXPECT_EQ(quick.settings[0].recipe.train.lr, 0.125);

  const SweepChanges flag{.recipe = [](Recipe& to) { to.model.options["hidden"] = "5"; }};
  EXPECT_THAT(settings_of(sweep_of(text, flag).studies[0]), ElementsAre("hidden=5"));
}

TEST(SweepFiles, RandomKeysAreSeededAndFillTheirRanges) {
  const std::string space =
      "[random]\nlr = { log-uniform = [1e-4, 1] }\ndropout = { uniform = [0.2, 0.6] }\n"
      "layers = { uniform = [2, 4] }\nmodel = ['gcn', 'sage']";
  const Study study = sweep_of("samples = 400\n" + space).studies[0];
  ASSERT_EQ(study.settings.size(), 400);
  std::set<std::string> words;
  int small_rates = 0;
  int small_dropouts = 0;
  for (const Setting& setting : study.settings) {
    words.insert({setting.varied.at("layers"), setting.recipe.model.name});
    const double dropout = std::stod(setting.varied.at("dropout"));
    EXPECT_NEAR(dropout, 0.4, 0.2 + 1e-12);
    EXPECT_NEAR(std::log10(setting.recipe.train.rate()), -2, 2);
    small_rates += setting.recipe.train.lr < 1e-2 ? 1 : 0;
    small_dropouts += dropout < 0.4 ? 1 : 0;
  }
  EXPECT_THAT(words, ElementsAre("2", "3", "4", "gcn", "sage"));
  EXPECT_NEAR(small_rates, 200, 40);
  EXPECT_NEAR(small_dropouts, 200, 40);

  const std::string first = settings_of(study)[0];
  EXPECT_THAT(settings_of(sweep_of("samples = 1\n" + space).studies[0]), ElementsAre(first));
  EXPECT_NE(settings_of(sweep_of("samples = 1\nsearch-seed = 1\n" + space).studies[0])[0], first);
}

TEST(SweepFiles, ATrialsNameFollowsWhatItComputes) {
  const auto hash = [](const std::string& text, const SweepChanges& changes = {}) {
    return sweep_of(text, changes).studies[0].settings.back().hash;
  };
  const std::string plain = hash("set.lr = 0.1");
  EXPECT_EQ(hash("title = 'other'\nseeds = 5\ngrid.lr = [0.2, 1e-1]"), plain);
  EXPECT_EQ(hash("set = { lr = 0.1, threads = 3, history = 'disk', hidden = 128 }"), plain);
  EXPECT_NE(hash("set = { lr = 0.1, hidden = 64 }"), plain);
  EXPECT_NE(hash("set = { lr = 0.1, epochs = 3 }"), plain);
  EXPECT_NE(hash("set.lr = 0.1", {.data = "ppi"}), plain);
  EXPECT_EQ(sweep_of("grid.history = ['ram', 'disk']").studies[0].settings.size(), 2);
  const Sweep stores = sweep_of(
      "[[study]]\nname = 'a'\nset.history = 'ram'\n[[study]]\nname = 'b'\nset.history = 'disk'");
  EXPECT_NE(stores.studies[0].settings[0].hash, stores.studies[1].settings[0].hash);
}

TEST(SweepFiles, PathsAreRelativeToTheFile) {
  const Sweep sweep = sweep_of("set.val-data = 'base.toml'\nset.test-data = 'ppi'");
  const LoadOptions& data = sweep.studies[0].settings[0].recipe.data;
  EXPECT_TRUE(std::filesystem::path(data.val_data).is_absolute());
  EXPECT_EQ(data.test_data, "ppi");
}

TEST(SweepFiles, MistakesAreRefusedWithTheirPlace) {
  const auto reading = [](const std::string& text) { return [text] { sweep_of(text); }; };
  const std::string line = "mine.toml, line 2";
  EXPECT_THAT(reading("grid.hiden = [1]"), Refuses(line, "nearest is 'hidden'"));
  EXPECT_THAT(reading("quick.set.epoch = 1"), Refuses(line, "nearest is 'epochs'"));
  EXPECT_THAT(reading("gird.lr = [1]"), Refuses(line, "nearest is 'grid'"));
  EXPECT_THAT(reading("seed = 1"), Refuses(line, "nearest is 'seeds'"));
  EXPECT_THAT(reading("lr = 1"), Refuses(line, "under [set]"));
  EXPECT_THAT(reading("grid.lr = 1"), Refuses(line, "a list of values"));
  EXPECT_THAT(reading("grid.epochs = [1, 'x']"), Refuses(line, "whole number", "'x'"));
  EXPECT_THAT(reading("grid.seed = [1]"), Refuses(line, "`seeds`"));
  EXPECT_THAT(reading("seeds = [1, 1]"), Refuses(line, "each once"));
  EXPECT_THAT(reading("seeds = 0"), Refuses(line, "at least 1"));
  EXPECT_THAT(reading("set.lr = 1\ngrid.lr = [1]"), Refuses("lr is in more than one"));
  EXPECT_THAT(reading("random.lr = { normal = [0, 1] }"), Refuses(line, "log-uniform"));
  EXPECT_THAT(reading("random.lr = { log-uniform = [0, 1] }"), Refuses(line, "above 0"));
  EXPECT_THAT(reading("random.model = { uniform = [0, 1] }"), Refuses(line, "list to choose"));
  EXPECT_THAT(reading("random.lr = [1, 2]"), Refuses("samples = 20"));
  EXPECT_THAT(reading("grid.dropout = [0.5, 2]"), Refuses("study 'mine'", "from 0 to 1"));
  EXPECT_THAT(reading("grid.heads = [2]"), Refuses("sage has no option 'heads'"));
  EXPECT_THAT(reading("recipe = 'absent.toml'"), Refuses("no recipe file"));
  EXPECT_THAT(reading("[study]\nname = 'a'"), Refuses(line, "[[study]]"));
  EXPECT_THAT(reading("[[study]]\nseeds = 1"), Refuses(line, "needs a name"));
  EXPECT_THAT(reading("[[study]]\nname = 'a'\n[[study]]\nname = 'a'"), Refuses("two studies"));
  EXPECT_THAT(reading("samples = 100000\nrandom.lr = [1]\ngrid.hidden = [1, 2]"),
              Refuses("over 100000"));
  EXPECT_THAT([] { sweep_of("", {.quick = true}); }, Refuses("no [quick]"));
}

TEST(SweepFiles, EveryShippedOneIsValidInBothForms) {
  int count = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(HINDSIGHT_SOURCE_DIR "/recipes/sweeps")) {
    const auto epochs = [&](bool quick) {
      return read_sweep(file, ready_models(), {quick})
          .studies.back()
          .settings[0]
          .recipe.train.epochs;
    };
    EXPECT_LT(epochs(true), epochs(false)) << file;
    ++count;
  }
  EXPECT_GE(count, 4);
}

}  // namespace
}  // namespace hindsight::test
