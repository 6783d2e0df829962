#include <hindsight/io/disk/file_lock.h>
#include <hindsight/tests/cli/command_line.h>

namespace hindsight::test {
namespace {

TEST_F(CommandLine, AnImportedDatasetTrainsAsItsSourceDoes) {
  const Arguments settings{"--parts", "6", "--partition-seed", "2", "--normalize-features"};
  const nlohmann::json made =
      run_json(Arguments{"import", data, "--out", path("stored")} + settings)[0];
  EXPECT_EQ(made.at("edges"), generated.at("edges"));
  EXPECT_EQ(run_json({"info", path("stored")}), run_json({"info", data}));

  const auto raw = figures_of(run_json(train(settings)));
  const auto recut = figures_of(run_json(train(settings + Arguments{"--parts", "9"})));
  std::filesystem::remove_all(path("cache"));
  data = path("stored");
  EXPECT_EQ(figures_of(run_json(train({"--out", path("run")}))), raw);
  EXPECT_FALSE(std::filesystem::exists(path("cache/datasets"))) << "it needs no copy";
  EXPECT_THAT(text_of(path("run/recipe.toml")), ::testing::HasSubstr("normalize-features = true"));
  EXPECT_EQ(figures_of(run_json(train({"--parts", "9", "--partition-seed", "2"}))), recut);
}

TEST_F(CommandLine, AnImportIsCutOnlyIfAskedAndOtherwiseByTheRun) {
  const auto import = [&](const std::string& name, const Arguments& flags) {
    return run_json(Arguments{"import", data, "--out", path(name)} + flags)[0];
  };
  EXPECT_GT(import("cut", {"--partitioner", "streaming"}).at("parts"), 1);
  EXPECT_EQ(import("whole", {}).at("partitioner"), "none");
  const auto raw = figures_of(run_json(train()));
  EXPECT_GT(raw.back().at("edge_cut"), 0);
  data = path("whole");
  EXPECT_EQ(figures_of(run_json(train())), raw);
}

TEST_F(CommandLine, AnImportKeepsSeparateGraphs) {
  run_json({"generate", "cluster", "--graphs", "20", "--out", path("set")});
  run_json({"import", path("set"), "--out", path("stored")});
  const auto figures = [&](const std::string& name) {
    return figures_of(
        run_json({"train", path(name), "--epochs", "1", "--model", "gin", "--device", "cpu"}));
  };
  EXPECT_TRUE(figures("stored").back().contains("test"));
  EXPECT_EQ(figures("stored"), figures("set"));
}

TEST_F(CommandLine, ARunOnDiskSaysSoAndReportsItsCache) {
  const Arguments on_disk{"--history", "disk", "--feature-store", "disk", "--io", "pread"};
  EXPECT_THAT(run(train(on_disk)).err, ::testing::ContainsRegex("pread.*: histories, features\n"));
  const auto lines = run_json(train(on_disk + Arguments{"--scratch", path("scratch")}));
  EXPECT_GT(lines[0].at("disk_read_bytes"), 0);
  EXPECT_GT(lines.back().at("cache_hit_rate"), 0);
  const Arguments same_batches{"--parts", "4", "--batching", "fixed"};
  EXPECT_EQ(figures_of(lines), figures_of(run_json(train(same_batches))));
  EXPECT_TRUE(std::filesystem::is_empty(path("scratch")));
}

TEST_F(CommandLine, PlanKeepsNoDatasetAndForeseesTheRun) {
  const Arguments plan{"plan", data, "--history", "disk", "--hidden", "8", "--device", "cpu"};
  EXPECT_TRUE(run_json(plan + Arguments{"--estimate"})[0].at("estimated"));
  EXPECT_FALSE(std::filesystem::exists(path("cache/partitions")));
  const nlohmann::json before = run_json(plan)[0];
  EXPECT_FALSE(before.at("estimated"));
  EXPECT_FALSE(std::filesystem::exists(path("cache/datasets")));
  EXPECT_EQ(before.at("device_bytes"), 0);
  EXPECT_LE(before.at("ram_bytes"), before.at("memory_bytes"));

  const nlohmann::json epoch = run_json(train({"--history", "disk", "--out", path("run")}))[0];
  const nlohmann::json histories = before.at("items").at("histories");
  // An epoch writes each outbox once, in whole blocks.
  EXPECT_NEAR(epoch.at("disk_written_bytes").get<double>(),
              histories.at("disk_bytes").get<double>(), 4 * 4096);
  EXPECT_EQ(run_json(plan)[0].at("items").at("histories"), histories);
  EXPECT_THAT(
      text_of(path("run/recipe.toml")),
      ::testing::HasSubstr("batch-size = " + before.at("choices").at("batch_size").dump() + "\n"));
  EXPECT_THAT(run(plan).out, ::testing::ContainsRegex("\npeak +- +[0-9.]+ .iB"));
}

TEST_F(CommandLine, APlanThatDoesNotFitStillShowsWhatTakesTheMemory) {
  const Outcome outcome = run({"plan", data, "--memory", "1MiB"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, ::testing::HasSubstr("\nprogram "));
  EXPECT_THAT(outcome.err, ::testing::HasSubstr("the least that would do"));
}

TEST_F(CommandLine, ResumeIsFreeUntilTheFirstCheckpointAndPlacesAnewUnderAnotherBudget) {
  const Arguments resume{"--out", path("run"), "--resume", "--history", "disk"};
  ASSERT_EQ(run(train(resume + Arguments{"--optimizer", "sgd", "--lr", "1e30",
                                         "--allow-split-overlap", "--val-data", data}))
                .status,
            1);
  run_json(train(resume + Arguments{"--lr", "0.01"}));
  EXPECT_THAT(text_of(path("run/recipe.toml")), ::testing::Not(::testing::HasSubstr("\nio =")));
  run_json({"train", data, "--out", path("run"), "--resume", "--epochs", "4", "--memory", "1TiB",
            "--allow-split-overlap", "--val-data", data + "/./"});
  EXPECT_THAT(text_of(path("run/recipe.toml")), ::testing::HasSubstr("history = \"device\""));
}

TEST_F(CommandLine, ResumeStartsGoesOnAndKeepsTheRunsChoices) {
  const auto unbroken = figures_of(run_json(train({"--epochs", "5", "--parts", "8"})));
  const Arguments resume{"--out", path("run"), "--resume"};
  EXPECT_EQ(run_json(train(resume + Arguments{"--parts", "8"})).size(), 4);
  const auto rest = run_json(
      Arguments{"train", data, "--epochs", "5", "--parts", "0", "--history", "disk"} + resume);
  EXPECT_EQ(rest.front().at("epoch"), 4);
  EXPECT_EQ(figures_of(json_lines(text_of(path("run/metrics.jsonl")))), unbroken);
  EXPECT_EQ(figures_of(run_json(Arguments{"train", data} + resume)), std::vector{unbroken.back()});
  EXPECT_EQ(figures_of(json_lines(text_of(path("run/metrics.jsonl")))), unbroken);
}

TEST_F(CommandLine, WhatADiskRulesOutGetsANoticeAndStaysInTheRecipe) {
  const Arguments wishes{"--keep-sums", "--eval-clusters", "3",     "--history",
                         "disk",        "--resume",        "--out", path("run")};
  EXPECT_THAT(run(train(wishes)).err,
              ::testing::AllOf(::testing::HasSubstr("keep-sums has no effect"),
                               ::testing::HasSubstr("eval-clusters has no effect")));
  EXPECT_EQ(run(train(wishes)).status, 0);
  EXPECT_THAT(text_of(path("run/recipe.toml")), ::testing::HasSubstr("keep-sums = true"));
}

TEST_F(CommandLine, ResumeRefusesWhatWouldChangeTheRun) {
  const Arguments resume{"--out", path("run"), "--resume"};
  run_json(train(resume));
  const std::string recipe = text_of(path("run/recipe.toml"));
  const auto expect_refusal = [&](const Arguments& arguments, const std::string& words) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, ::testing::HasSubstr(words));
    EXPECT_EQ(text_of(path("run/recipe.toml")), recipe);
  };
  expect_refusal(train({"--out", path("run")}), "add --resume");
  expect_refusal(train(resume + Arguments{"--lr", "0.5"}), "has lr = 0.005");
  expect_refusal(train({"--out", data, "--resume"}), "not an empty folder");
  {
    const auto held = FileLock::try_lock(path("run/.hindsight-run.lock"));
    expect_refusal(train(resume), "another process");
  }
  run_json({"generate", "sbm", "--out", path("other"), "--nodes", "600", "--features", "8",
            "--classes", "3"});
  expect_refusal(Arguments{"train", path("other"), "--epochs", "9"} + resume, "other data");
}

}  // namespace
}  // namespace hindsight::test
