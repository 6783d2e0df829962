#include <hindsight/io/load.h>
#include <hindsight/runtime/accelerator.h>
#include <hindsight/tests/cli/command_line.h>

namespace hindsight::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(CommandLine, TrainPrintsAJsonLinePerEpochAndASummary) {
  const auto lines = run_json(train({"--metric", "mean-recall", "--history-error"}));
  ASSERT_EQ(lines.size(), 4);
  std::vector<double> seconds;
  size_t best = 0;
  for (size_t i = 0; i < 3; ++i) {
    const nlohmann::json& line = lines[i];
    EXPECT_EQ(line.at("epoch"), i + 1);
    for (const char* key : {"loss", "train_seconds", "eval_seconds", "elapsed_seconds"}) {
      EXPECT_GT(line.at(key).get<double>(), 0) << key;
    }
    for (const char* split : {"train", "val", "test"}) {
      EXPECT_THAT(line.at(split).get<double>(), AllOf(::testing::Gt(0), ::testing::Le(1)));
      EXPECT_EQ(line.at(split), line.at("metrics").at(split).at("mean_recall"));
    }
    EXPECT_EQ(line.at("history_error").size(), 1);
    seconds.push_back(line.at("train_seconds").get<double>());
    if (line.at("val") > lines[best].at("val")) best = i;
  }
  std::ranges::sort(seconds);
  const nlohmann::json& summary = lines.back();
  EXPECT_EQ(summary.at("epoch_seconds"), seconds[1]);
  EXPECT_EQ(summary.at("best_val"), lines[best].at("val"));
  EXPECT_EQ(summary.at("test"), lines[best].at("test"));
  EXPECT_EQ(summary.at("edge_cut"), run_json({"partition", data, "--parts", "64"})[0]["edge_cut"]);
  EXPECT_GT(summary.at("peak_rss_mb"), 0);

  const Outcome plain = run(train());
  EXPECT_THAT(plain.out, AllOf(::testing::StartsWith("epoch 1/3  loss "), HasSubstr("best epoch")));
  EXPECT_THAT(plain.out + plain.err, AllOf(Not(HasSubstr("\r")), Not(HasSubstr("\x1b"))));
}

TEST_F(CommandLine, TrainLeavesOutSplitsThatDoNotExist) {
  const auto lines =
      run_json(train({"--allow-split-overlap", "--val-data", data, "--eval-every", "0"}));
  for (const char* key : {"train", "val", "test", "best_val"}) {
    EXPECT_FALSE(lines.front().contains(key) || lines.back().contains(key)) << key;
  }
  Dataset unsplit = load_dataset(data);
  unsplit.splits = {};
  save_npy_folder(unsplit, path("unsplit"));
  const auto first = run_json(
      {"train", path("unsplit"), "--epochs", "1", "--allow-split-overlap", "--val-data", data})[0];
  EXPECT_TRUE(first.contains("train") && first.contains("val"));
  EXPECT_FALSE(first.contains("test"));
}

TEST_F(CommandLine, TrainWarnsOfAClassWithNoTrainingNode) {
  Dataset skewed = load_dataset(data);
  std::erase_if(skewed.splits.train, [&](NodeId node) { return skewed.labels.values[node] == 2; });
  save_npy_folder(skewed, path("skewed"));
  const Outcome outcome = run({"train", path("skewed"), "--epochs", "1", "--balance-classes"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("no training node has class 2"));
}

TEST_F(CommandLine, TrainSaysWhatItIgnoresOrMayMisread) {
  EXPECT_THAT(run(train()).err, Not(::testing::ContainsRegex("effect|ignores|pool|warning")));
  EXPECT_THAT(run(train({"--lipschitz", "1"})).err, HasSubstr("lipschitz has no effect"));
  EXPECT_THAT(run(train({"--history", "device", "--pool-size", "3"})).err, HasSubstr("no pool"));
  save_npy_folder(
      {.graph = random_graph(0, {.nodes = 4, .weighted = true}),
       .features = {.width = 1, .values = {1, 2, 3, 4}},
       .labels = {.num_classes = 2, .multi_label = true, .values = {0, 1, 1, 0, 0, 1, 1, 0}}},
      path("odd"));
  const auto notices = [&](const std::string& model) {
    return run({"train", path("odd"), "--epochs", "1", "--model", model}).err;
  };
  EXPECT_THAT(notices("sage"), AllOf(HasSubstr("ignores the edge weights"), HasSubstr("one-hot")));
  EXPECT_THAT(notices("gcn"), Not(HasSubstr("ignores")));
}

TEST_F(CommandLine, ARunThatDivergesKeepsItsMetricsAndARecipeThatWorksAnywhere) {
  const std::string relative = std::filesystem::relative(data).string();
  const Outcome outcome =
      run(train({"--optimizer", "sgd", "--lr", "1", "--weight-decay", "1000", "--epochs", "99",
                 "--batch-size", "99", "--allow-split-overlap", "--val-data", relative, "--out",
                 path("run"), "--json"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.out, "");
  EXPECT_EQ(text_of(path("run/metrics.jsonl")), outcome.out);
  EXPECT_THAT(text_of(path("run/recipe.toml")), HasSubstr("val-data = \"/"));
}

TEST_F(CommandLine, FlagsOverrideTheRecipe) {
  std::ofstream(path("mine.toml")) << "model = 'gcn'\nepochs = 50\nlr = 0.25\ndirected = true\n";
  run_json(train({"--no-directed", "--recipe", path("mine.toml"), "--normalize-features",
                  "--hidden", "5", "--out", path("run")}));
  EXPECT_THAT(text_of(path("run/recipe.toml")),
              AllOf(HasSubstr("model = \"gcn\"\n"), HasSubstr("\nlr = 0.25\n"),
                    HasSubstr("epochs = 3\n"), HasSubstr("hidden = 5\n"),
                    HasSubstr("directed = false\n"), HasSubstr("normalize-features = true\n")));
}

TEST_F(CommandLine, TheWrittenRecipeRepeatsTheRun) {
  for (const std::string& model : ready_models().names()) {
    SCOPED_TRACE(model);
    const std::string out = path(model);
    const auto first =
        run_json(train({"--model", model, "--seed", "5", "--lr", "0.0123456789012", "--group-decay",
                        model == "appnp" ? "input=1e-3" : "layers.0=1e-3", "--out", out}));
    EXPECT_EQ(json_lines(text_of(out + "/metrics.jsonl")), first);
    EXPECT_THAT(text_of(out + "/recipe.toml"),
                AllOf(Not(HasSubstr("auto")), HasSubstr("layers = "), HasSubstr("parts = 64\n"),
                      Not(HasSubstr("threads = 0"))));

    const Arguments again{"train", data, "--recipe", out + "/recipe.toml"};
    Arguments same = again;
    same.insert(same.end(), {"--out", out + "-again"});
    EXPECT_EQ(figures_of(run_json(same)), figures_of(first));
    EXPECT_EQ(text_of(out + "-again/recipe.toml"), text_of(out + "/recipe.toml"));
    EXPECT_GT(std::filesystem::file_size(out + "/weights.pt"), 0);
    Arguments reseeded = again;
    reseeded.insert(reseeded.end(), {"--seed", "6"});
    EXPECT_NE(figures_of(run_json(reseeded)), figures_of(first));
  }
}

TEST_F(CommandLine, ASecondRunSkipsMetis) {
  const auto cuts = HasSubstr("METIS is cutting");
  const auto reuses_cut = AllOf(HasSubstr("using the cached partition"), Not(cuts));
  const auto reuses_dataset = AllOf(HasSubstr("using the prepared dataset"), Not(cuts));
  EXPECT_THAT(run(train()).err, cuts);
  EXPECT_THAT(run(train({"--seed", "1"})).err, reuses_cut);
  EXPECT_THAT(run(train({"--no-cache-partition"})).err, cuts);
  EXPECT_FALSE(std::filesystem::exists(path("cache/datasets"))) << "the graph fits in RAM";
  EXPECT_THAT(run({"partition", data, "--parts", "7"}).err, cuts);
  EXPECT_THAT(run(train({"--parts", "7"})).err, reuses_dataset);
  EXPECT_THAT(run(train({"--parts", "7", "--split-seed", "3"})).err, reuses_dataset);
  EXPECT_THAT(run(train({"--parts", "7", "--normalize-features"})).err, reuses_cut);
}

TEST_F(CommandLine, TheProfileHasEveryPhaseOfOneEpoch) {
  const auto lines = run_json(train({"--profile", "--history", "ram", "--hidden", "64"}));
  const nlohmann::json& profile = lines.back().at("profile");
  for (const char* phase : {"products_seconds", "aggregation_seconds", "row_operations_seconds",
                            "batch_assembly_seconds", "history_wait_seconds", "rest_seconds"}) {
    EXPECT_GT(profile.at(phase).get<double>(), 0) << phase;
  }
  const auto seconds = lines.at(profile.at("epoch").get<size_t>() - 1).at("train_seconds");
  EXPECT_EQ(profile.at("train_seconds"), seconds);
  EXPECT_GT(profile.at("product_gflop"), 0);
  EXPECT_LE(profile.at("floor_seconds"), 1.000001 * profile.at("products_seconds").get<double>());
  EXPECT_DOUBLE_EQ(
      profile.at("floor_seconds").get<double>() * profile.at("peak_gflops").get<double>(),
      profile.at("product_gflop").get<double>());
}

TEST_F(CommandLine, WithoutAGpuAutoIsTheCpuAndAskingForOneIsRefused) {
  const GpuSupport support = gpu_support();
  if (!support.gpus.empty()) GTEST_SKIP() << "there is a GPU";
  const Outcome refused = run(train({"--device", "cuda", "--out", path("run")}));
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, AllOf(HasSubstr(support.why_none), HasSubstr("use cpu or auto")));
  run_json(train({"--device", "auto", "--history", "pinned", "--out", path("run")}));
  EXPECT_THAT(text_of(path("run/recipe.toml")), HasSubstr("device = \"cpu\""));
}

TEST_F(CommandLine, TrainsWithCuda) {
  const GpuSupport support = gpu_support();
  if (support.gpus.empty()) GTEST_SKIP() << "no GPU: " << support.why_none;
  const auto lines = run_json(train({"--device", "auto", "--out", path("run")}));
  EXPECT_NEAR(lines[0].at("loss").get<double>(), run_json(train())[0].at("loss").get<double>(),
              0.01);
  EXPECT_TRUE(lines.back().contains("peak_device_mb"));
  EXPECT_THAT(text_of(path("run/recipe.toml")), HasSubstr("device = \"cuda:0\""));
}

TEST_F(CommandLine, GcnLearnsCora) {
  const std::filesystem::path cora = real_data("planetoid-cora");
  if (!std::filesystem::exists(cora)) GTEST_SKIP() << "Planetoid's Cora is not at " << cora;
  const std::string recipe = HINDSIGHT_SOURCE_DIR "/recipes/cora-gcn.toml";
  double total = 0;
  for (const std::string seed : {"0", "1", "2", "3"}) {
    const auto lines = run_json({"train", cora.string(), "--recipe", recipe, "--seed", seed});
    total += lines.back().at("test").get<double>();
  }
  EXPECT_GT(total / 4, 0.805);  // PyGAS has 82.3%, and single runs spread by 0.8.
}

}  // namespace
}  // namespace hindsight::test
