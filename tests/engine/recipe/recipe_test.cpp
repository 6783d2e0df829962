#include <fstream>

#include <hindsight/core/budget.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/models/ready_models.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

Recipe parse_recipe(const std::string& text) {
  const ScratchFolder folder;
  std::ofstream(folder / "mine.toml", std::ios::binary) << text;
  Recipe recipe;
  read_recipe(folder / "mine.toml", recipe, ready_models());
  return recipe;
}

std::string toml_of(const Recipe& recipe) { return to_toml(recipe, ready_models()); }

// A value other than the key's default, and no other number key's.
std::string changed_value(const RecipeKey& key, int index) {
  switch (key.type) {
    case KeyType::kSwitch:
      return key.get(Recipe()) == "true" ? "false" : "true";
    case KeyType::kInteger:
      return std::to_string(INT64_MAX - index);
    case KeyType::kNumber:
      return fmt::to_string(1e-7 / (index + 3));
    case KeyType::kNumbers:
      return key.name == "fanout" ? "15,-1,5" : "1,0.1,1e+20";
    case KeyType::kNamedNumbers:
      return "layers.0=0.0005,layers.0.bias=0";
    case KeyType::kText:
      break;
  }
  if (key.syntax == "SIZE") return exact_bytes((index + 1) * kMiB);
  const size_t bar = key.syntax.rfind('|');
  if (bar == std::string::npos) return key.name + R"( "é" C:\new, #1)";
  const std::string last = key.syntax.substr(bar + 1);
  return last != key.get(Recipe()) ? last : key.syntax.substr(0, key.syntax.find('|'));
}

TEST(Recipes, EveryKeySurvivesARoundTrip) {
  Recipe changed;
  int index = 0;
  for (const RecipeKey& key : recipe_keys(ready_models()))
    key.set(changed, changed_value(key, index++));
  const Recipe read = parse_recipe(toml_of(changed));
  index = 0;
  for (const RecipeKey& key : recipe_keys(ready_models())) {
    EXPECT_EQ(key.get(read), changed_value(key, index++)) << key.name;
    EXPECT_NE(key.get(read), key.get(Recipe())) << key.name;
  }
  EXPECT_EQ(toml_of(parse_recipe(toml_of(Recipe()))), toml_of(Recipe()));
}

TEST(Recipes, WordsMeanWhatTheySay) {
  EXPECT_EQ(parse_recipe("method = 'full'").train.method, Method::kFull);
  EXPECT_EQ(parse_recipe("batching = 'fixed'").train.batching, Batching::kFixed);
  EXPECT_EQ(parse_recipe("partitioner = 'random'").train.partitioner, Partitioner::kRandom);
  EXPECT_EQ(parse_recipe("optimizer = 'sgd'").train.optimizer, Optimizer::kSgd);
  EXPECT_EQ(parse_recipe("metric = 'mean-recall'").train.metric, Metric::kMeanRecall);
  EXPECT_EQ(parse_recipe("metric = 'roc-auc'").train.metric, Metric::kRocAuc);
  EXPECT_EQ(parse_recipe("history = 'ram'").train.history.place, Place::kRam);
  EXPECT_EQ(parse_recipe("history = 'disk'").train.history.place, Place::kDisk);
  EXPECT_EQ(parse_recipe("history-dtype = 'int8'").train.history.type, RowType::kInt8);
  EXPECT_EQ(parse_recipe("feature-dtype = 'fp16'").train.storage.feature_type, RowType::kFp16);
  EXPECT_EQ(parse_recipe("cache-policy = 'lfu'").train.storage.cache_policy, CachePolicy::kLfu);
  EXPECT_EQ(parse_recipe("io = 'pread'").train.storage.disk.method, IoMethod::kPread);
  EXPECT_EQ(parse_recipe("memory = '1.5GiB'").train.storage.memory, 1536 * kMiB);
  EXPECT_EQ(parse_recipe("batching = 'auto'").train.batching, std::nullopt);
  EXPECT_EQ(parse_recipe("transfers = 'sync'").train.history.transfers, Transfers::kSync);

  const Recipe windows = parse_recipe(
      "\xEF\xBB\xBF# mine\r\nbatch_size = 1_000\r\nlr = 1\r\n[group_decay]\r\nlayers.0 = 5e-4");
  EXPECT_EQ(windows.train.batch_size, 1000);
  EXPECT_EQ(windows.train.lr, 1);
  EXPECT_THAT(windows.train.group_decay, ::testing::ElementsAre(std::pair("layers.0", 5e-4)));
}

TEST(Recipes, MistakesAreNamedWithFileAndLine) {
  const auto reading = [](const std::string& line) {
    return [line] { parse_recipe("# A comment\nmin-lr = 0\n" + line + "\n"); };
  };
  const std::string place = "mine.toml, line 3";
  EXPECT_THAT(reading("epoch = 3"), Refuses(place, "'epoch'", "nearest is 'epochs'"));
  EXPECT_THAT(reading("wieght_decay = 3"), Refuses(place, "nearest is 'weight-decay'"));
  EXPECT_THAT(reading("epochs = 2.5"), Refuses(place, "epochs", "whole number", "'2.5'"));
  EXPECT_THAT(reading("seed = -1"), Refuses(place, "seed", "from 0"));
  EXPECT_THAT(reading("lr = 'fast'"), Refuses(place, "lr", "a number", "'fast'"));
  EXPECT_THAT(reading("lr = 0,01"), Refuses(place, "TOML"));
  EXPECT_THAT(reading("model = gcn"), Refuses(place, "TOML"));
  for (const std::string line : {"gr\u00f6\u00dfe = 1", "'\u048c' = 1", "lr = 1\u00b0"}) {
    EXPECT_THAT(reading(line), Refuses(place));
  }
  for (const std::string line : {"[=]", "[[.", "lr = [1,}", "lr = 2020-01-01T:"}) {
    EXPECT_THAT(reading(line), Refuses(place, "TOML"));
  }
  std::string deep_key = "group-decay";
  for (int level = 0; level < 300'000; ++level) deep_key += ".a";
  EXPECT_THAT(reading(deep_key + " = 1"), Refuses("mine.toml", "over 10000 dots"));
  EXPECT_THAT(reading("directed = 1"), Refuses(place, "true or false"));
  EXPECT_THAT(reading("optimizer = 'lion'"), Refuses(place, "adam, sgd", "'lion'"));
  EXPECT_THAT(reading("group-decay = 0.1"), Refuses(place, "layers.0=0.0005"));
  EXPECT_THAT(reading("seed = 2020-01-01"), Refuses(place, "dates"));
  EXPECT_THAT(reading("min_lr = 1"), Refuses(place, "twice"));
  EXPECT_THAT([] { parse_recipe(""); }, Refuses("mine.toml sets nothing"));
  Recipe recipe;
  EXPECT_THAT([&] { read_recipe("absent.toml", recipe, ready_models()); },
              Refuses("no recipe file absent.toml"));
}

TEST(Recipes, EveryShippedOneIsValid) {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(HINDSIGHT_SOURCE_DIR "/recipes")) {
    if (file.path().extension() != ".toml") continue;
    SCOPED_TRACE(file.path().string());
    Recipe recipe;
    read_recipe(file.path(), recipe, ready_models());
    ready_models().resolved(recipe.model);
    validate(recipe.train);
    EXPECT_NE(toml_of(recipe), toml_of(Recipe()));
    ++count;
  }
  EXPECT_GE(count, 4);
}

}  // namespace
}  // namespace hindsight::test
