#include <hindsight/io/load.h>
#include <hindsight/tests/cli/command_line.h>

namespace hindsight::test {
namespace {

TEST_F(CommandLine, InfoDescribesDataAndTheBuild) {
  // Pairs 0-1 (three times) and 1-2, a loop, and a last node that only the features know of.
  const std::vector<NodeId> sources{0, 1, 0, 1, 3};
  const std::vector<NodeId> targets{1, 0, 1, 2, 3};
  save_npy_folder({.graph = build_graph(5, EdgeChunk{sources, targets, {}}),
                   .features = {.width = 2, .values = std::vector<float>(10, 1)},
                   .labels = {.num_classes = 3, .values = {0, 1, 2, 0, 1}}},
                  path("tiny"));
  const nlohmann::json info = run_json({"info", path("tiny")})[0];
  const nlohmann::json expected{{"nodes", 5},   {"edges", 2}, {"features", 2},
                                {"classes", 3}, {"loops", 1}, {"isolated", 2}};
  for (const auto& item : expected.items()) EXPECT_EQ(info.at(item.key()), item.value());
  EXPECT_EQ(run_json({"train", path("tiny"), "--epochs", "1"}).size(), 2);

  const nlohmann::json build = run_json({"info"})[0];
  for (const char* key : {"version", "simd", "cuda", "io_uring", "mpi"}) {
    EXPECT_TRUE(build.contains(key)) << key;
  }
  EXPECT_EQ(run({"--version"}).out, build.at("version").get<std::string>() + "\n");
  EXPECT_THAT(run({"info", data}).out, ::testing::ContainsRegex("nodes +600\n"));
}

TEST_F(CommandLine, GenerateWritesWhatTheOtherCommandsRead) {
  EXPECT_EQ(generated.at("nodes"), 600);
  EXPECT_EQ(generated.at("edges"), run_json({"info", data})[0].at("edges"));
  for (const std::string kind : {"cluster", "pattern"}) {
    SCOPED_TRACE(kind);
    const nlohmann::json made =
        run_json({"generate", kind, "--graphs", "5", "--out", path(kind)})[0];
    const nlohmann::json info = run_json({"info", path(kind)})[0];
    for (const char* key : {"nodes", "edges", "features", "classes"}) {
      EXPECT_EQ(made.at(key), info.at(key)) << key;
    }
    const std::string recipe = HINDSIGHT_SOURCE_DIR "/recipes/" + kind + "-gin.toml";
    const auto lines = run_json({"train", path(kind), "--recipe", recipe, "--parts", "5",
                                 "--batch-size", "2", "--epochs", "1"});
    EXPECT_TRUE(lines.back().contains("best_val") && lines.back().contains("test"));
  }
}

TEST_F(CommandLine, PartitionReportsTheCut) {
  const auto cut = [&](const std::string& partitioner) {
    const auto line =
        run_json({"partition", data, "--parts", "6", "--partitioner", partitioner})[0];
    EXPECT_EQ(line.at("parts"), 6);
    return line.at("edge_cut").get<double>();
  };
  EXPECT_NEAR(cut("metis"), 0.2, 0.08);  // The share of edges between the graph's six blocks.
  EXPECT_NEAR(cut("random"), 5.0 / 6, 0.03);
}

TEST_F(CommandLine, BadInputGetsStatusTwoAndOneMessage) {
  std::ofstream(path("typo.toml")) << "\nepoks = 3\n";
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{}, "hindsight --help"},
      {{"trian"}, "trian"},
      {{"train"}, "DATA"},
      {{"train", path("absent")}, "does not exist"},
      {{"info", path("typo.toml")}, "no known format"},
      {{"partition", data}, "--parts"},
      {{"partition", data, "--parts", "0"}, "parts must be at least 1"},
      {{"generate"}, "hindsight generate --help"},
      {{"generate", "sbm"}, "hindsight generate sbm --help"},
      {{"generate", "sbm", "--out", path("new"), "--nodes", "-5"}, "-5"},
      {{"generate", "cluster", "--graphs", "1", "--out", data}, "not an empty folder"},
      {train({"--colour", "red"}), "--colour"},
      {train({"--lr"}), "--lr"},
      {train({"--lr", "0,01"}), "lr must be a number, got '0,01'"},
      {train({"--lr", "-1"}), "lr must be at least 0"},
      {train({"--epochs", "0"}), "epochs must be at least 1"},
      {train({"--layers", "0"}), "layers must be at least 1"},
      {train({"--dropout", "1.5"}), "dropout must be from 0 to 1"},
      {train({"--model", "resnet"}), "sage, gcn, gin, gat"},
      {train({"--heads", "2"}), "sage has no option 'heads', which is for gat"},
      {train({"--method", "magic"}), "'magic'"},
      {train({"--device", "abacus"}), "'abacus'"},
      {train({"--device", "cuda:99"}), "'cuda:99' is not available"},
      {train({"--precision", "tf32"}), "tf32 is for a GPU"},
      {train({"--recipe", path("typo.toml")}), "typo.toml, line 2"},
      {train({"--recipe", path("absent.toml")}), "absent.toml"},
      {train({"--out", data}), "not an empty folder"},
      {train({"--out", ""}), "--out"},
      {train({"--resume"}), "--out"},
      {{"info", "cluster", "--split", "1"}, "split"},
      {{"import", "--out", path("new")}, "--edges"},
      {train({"--memory", "lots"}), "memory must be a size such as 512MiB"},
      {train({"--memory", "10MiB"}), "the least that would do"},
      {train({"--feature-dtype", "int8"}), "auto, fp32, bf16, fp16; got 'int8'"},
      {train({"--checkpoint-every", "0"}), "checkpoint-every must be at least 1"},
      {{"import", data}, "--out"},
      {{"import", data, "--out", data}, "not an empty folder"},
      {{"import", data, "--out", path("new"), "--memory", "1MiB"}, "the least that would do"},
      {{"predict", data, data, "--out", path("p.csv")}, "has no checkpoint"},
      {{"predict", data, data, "--out", path("p.txt")}, ".npy or .csv"},
      {train({"--val-data", path("absent")}), "does not exist"},
      {train({"--class-weights", "1,2"}), "3 classes"},
      {train({"--group-decay", "conv1=0.1"}), "'conv1'"},
      {train({"--partitioner", "random", "--buffer-size", "1", "--no-cache-partition"}),
       "set it to at least"}};
  for (const auto& [arguments, words] : cases) {
    SCOPED_TRACE(::testing::PrintToString(arguments));
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, ::testing::MatchesRegex("hindsight: error: [^\n]*\n"));
    EXPECT_THAT(outcome.err, ::testing::HasSubstr(words));
  }
}

TEST_F(CommandLine, DivergenceGetsStatusOneAndHelpGetsZero) {
  const Outcome diverged = run(train({"--optimizer", "sgd", "--lr", "1e30", "--json"}));
  EXPECT_EQ(diverged.status, 1);
  EXPECT_THAT(diverged.err, ::testing::ContainsRegex("error: [^\n]*lower lr[^\n]*\n$"));

  const Outcome help = run({"train", "--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, ::testing::HasSubstr("--batch-size"));
}

}  // namespace
}  // namespace hindsight::test
