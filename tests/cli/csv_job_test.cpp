// A job from tables to predictions, with no more flags than a newcomer would give.

#include <hindsight/engine/trainer.h>
#include <hindsight/io/generators.h>
#include <hindsight/tests/cli/command_line.h>

namespace hindsight::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Customers in two segments, which their age tells apart. Their income is noise, and far larger.
class CsvJob : public CommandLine {
 public:
  CsvJob() {
    std::filesystem::create_directory(shop);
    Random random(RandomKey(1));
    std::ofstream node_rows(nodes);
    std::ofstream label_rows(labels);
    std::ofstream edge_rows(edges);
    node_rows << "id,age,income\n";
    label_rows << "id,label\n";
    edge_rows << "from,to,amount\n";
    for (int node = 0; node < 200; ++node) {
      node_rows << fmt::format("c{},{},{}\n", node, 20 + (30 * (node % 2)) + random.below(10),
                               20'000 + random.below(60'000));
      label_rows << fmt::format("c{},{}\n", node, node % 2 == 0 ? "young" : "old");
      edge_rows << fmt::format("c{},c{},{}\n", node, random.below(200), 1 + random.below(50));
    }
    data = shop;
  }

  std::string shop = path("shop");
  std::string nodes = shop + "/nodes.csv";
  std::string labels = shop + "/labels.csv";
  std::string edges = shop + "/edges.csv";
};

TEST_F(CsvJob, RawColumnsAreStandardisedUnlessTheUserSaysNo) {
  const Arguments flags{"--epochs", "30", "--parts", "8", "--batching", "fixed"};
  const auto by_default = figures_of(run_json(train(flags + Arguments{"--out", path("run")})));
  EXPECT_GT(by_default.back().at("test"), 0.9);
  EXPECT_THAT(text_of(path("run/recipe.toml")), HasSubstr("standardize-features = true"));
  EXPECT_EQ(figures_of(run_json(train(flags + Arguments{"--standardize-features"}))), by_default);
  EXPECT_GT(run_json(train({"--no-standardize-features"}))[0].at("loss"), 100);

  data = path("my graph");
  EXPECT_THAT(run(train({"--out", path("small")})).err, Not(HasSubstr("standardize")));
  EXPECT_THAT(text_of(path("small/recipe.toml")), HasSubstr("standardize-features = false"));
}

TEST_F(CsvJob, RawColumnsOfADatasetInRamAreStandardisedToo) {
  for (const std::string& source : {shop, path("my graph")}) {
    const Dataset loaded = load_dataset(source);
    const Trainer trainer(
        ready_models().make({}, {loaded.features.width, loaded.labels.num_classes}), loaded);
    EXPECT_EQ(trainer.options().standardize_features, source == shop);
  }
}

TEST_F(CsvJob, PredictionsNeverReplaceTheData) {
  run_json(train({"--out", path("run")}));
  std::ofstream(path("ids.csv")) << "c1\n";
  std::filesystem::copy(nodes, path("new.csv"));
  const Arguments predict{"predict",       path("run"), edges,          "--features",
                          path("new.csv"), "--nodes",   path("ids.csv")};
  for (const std::string& input : {labels, nodes, edges, path("new.csv"), path("ids.csv")}) {
    const std::string before = text_of(input);
    for (const Arguments& out :
         {Arguments{"--out", input}, Arguments{"--out", path("p.csv"), "--embeddings", input}}) {
      EXPECT_THAT(run(predict + out).err, HasSubstr("would replace")) << input;
      EXPECT_EQ(text_of(input), before);
    }
  }
  for (int again = 0; again < 2; ++again)
    EXPECT_EQ(run(predict + Arguments{"--out", shop + "/predictions.csv"}).status, 0);

  const Arguments into_nodes{"--out", path("p.csv"), "--embeddings", nodes};
  std::filesystem::remove(nodes);
  EXPECT_THAT(run(predict + into_nodes).err, HasSubstr("would be read as part of the data"));
}

TEST_F(CsvJob, TablesAreReadAsTheImportThatWasTrainedOn) {
  run_json({"import", shop, "--weight-column", "amount", "--feature-columns", "age", "--out",
            data = path("stored")});
  run_json(train({"--model", "gcn", "--out", path("run")}));
  const auto predicted = [&](const Arguments& source) {
    const Outcome outcome = run(Arguments{"predict", path("run"), "--out", path("p.csv")} + source);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return std::pair{text_of(path("p.csv")), outcome.err};
  };
  const std::string expected = predicted({data}).first;
  const Outcome unweighted =
      run({"predict", path("run"), shop, "--weight-column", "none", "--out", path("p.csv")});
  EXPECT_EQ(unweighted.status, 2);
  EXPECT_THAT(unweighted.err, HasSubstr("no edge weights, but the model was trained with them"));
  EXPECT_EQ(predicted({shop}).first, expected);
  EXPECT_EQ(predicted({"--edges", edges, "--features", nodes}).first, expected);
}

TEST_F(CsvJob, AFeatureMayBeNamedLikeLabels) {
  const std::string rows = text_of(nodes);
  std::ofstream(nodes) << "id,x,y" << rows.substr(rows.find('\n'));
  run_json(train({"--feature-columns", "x,y", "--out", path("run")}));
  run_json({"predict", path("run"), shop, "--out", path("expected.csv")});
  run_json({"predict", path("run"), edges, "--features", nodes, "--out", path("p.csv")});
  EXPECT_EQ(text_of(path("p.csv")), text_of(path("expected.csv")));
}

TEST_F(CsvJob, EveryRowDecidesWhetherToStandardise) {
  const Dataset loaded = generate_sbm({.nodes = 2000, .features = 2});
  for (const size_t outlier : {0, 1, 1999}) {
    Dataset changed = loaded;
    changed.features.values[2 * outlier] = 1e6;
    for (const int64_t parts : {2, 5, 13}) {
      const auto model = ready_models().make({}, {2, changed.labels.num_classes});
      const Trainer trainer(model, changed, {.parts = parts, .cache_partition = false});
      EXPECT_EQ(trainer.options().standardize_features, true) << outlier;
    }
  }
}

TEST_F(CsvJob, ARecipeMayNameItsFilesFromItsOwnFolder) {
  std::ofstream(path("job.toml")) << "edges = 'shop/edges.csv'\nfeatures = 'shop/nodes.csv'\n"
                                     "labels = 'shop/labels.csv'\nepochs = 1\n"
                                     "metric = 'mean_recall'\n";
  const auto summary = run_json({"train", "--recipe", path("job.toml")}).back();
  EXPECT_EQ(summary.at("metric"), "mean_recall");
  EXPECT_EQ(summary.at("metrics").at("test").at("mean_recall"), summary.at("test"));
}

TEST_F(CsvJob, AReadyRecipeIsFoundByItsName) {
  run_json(train({"--recipe", "reddit-sage", "--out", path("run")}));
  EXPECT_THAT(text_of(path("run/recipe.toml")), HasSubstr("fanout = [25,10]"));
  std::filesystem::create_directory(path("reddit-sage"));  // Such as a run of it.
  std::ofstream(path("sweep.toml")) << "data = 'shop'\nrecipe = 'reddit-sage'\nset.epochs = 1\n";
  const auto study = run_json({"sweep", path("sweep.toml"), "--out", path("out")})[0];
  const std::string best = study.at("chosen").at("best_run");
  EXPECT_THAT(text_of(path("out/" + best + "/recipe.toml")), HasSubstr("fanout = [25,10]"));
}

TEST_F(CsvJob, ARunThatRecordedNoEncodingResumesWithOne) {
  run_json(train({"--epochs", "1", "--out", path("run")}));
  for (const std::string& file : {nodes, labels, edges}) {
    const std::string text = text_of(file);
    std::ofstream wide(file);
    for (const char letter : text) wide << letter << '\0';
  }
  const auto resumed = run_json(
      train({"--epochs", "2", "--out", path("run"), "--resume", "--encoding", "UTF-16LE"}));
  EXPECT_EQ(resumed.front().at("epoch"), 2);
}

TEST_F(CsvJob, TheCutIsCountedAsTheEdgesAre) {
  const auto cut = run_json({"partition", "--edges", edges, "--parts", "200"})[0];
  EXPECT_DOUBLE_EQ(
      cut.at("cut_edges").get<double>() / run_json({"info", edges})[0].at("edges").get<double>(),
      cut.at("edge_cut").get<double>());
}

}  // namespace
}  // namespace hindsight::test
