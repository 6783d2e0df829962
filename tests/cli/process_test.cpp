// What only a real process shows: signals, kills, sharing and resident memory.

#include <array>

#include <hindsight/tests/cli/process.h>

namespace hindsight::test {
namespace {

namespace fs = std::filesystem;

int drafts_in(const fs::path& folder) {
  int drafts = 0;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    drafts += entry->path().extension() == ".tmp" ? 1 : 0;
  }
  return drafts;
}

class RealProcess : public CommandLine {
 public:
  // Every other checkpoint holds histories.
  Arguments resumable(const std::string& out) const {
    return train({"--epochs", "8", "--eval-every", "2", "--layers", "3", "--parts", "12",
                  "--history", "disk", "--feature-store", "disk", "--threads", "2", "--out",
                  path(out), "--resume"});
  }
  std::vector<nlohmann::json> figures_in(const std::string& out) const {
    return figures_of(json_lines(text_of(path(out + "/metrics.jsonl"))));
  }
};

TEST_F(RealProcess, KilledAtFiftyRandomMomentsItResumesToTheSameNumbers) {
  run_json(resumable("unbroken"));
  Random random(RandomKey(0).with("kills"));
  const auto epochs_done = [&] { return std::ranges::count(text_of(path("log.out")), '\n'); };
  int64_t least_epochs = 0;
  const std::array<std::function<bool()>, 3> moments{
      [&] { return drafts_in(path("cache/datasets")) > 0; },
      // Between the first epoch and the last, the only draft in a run's folder is the checkpoint's.
      [&] {
        return drafts_in(path("run")) > 0 && epochs_done() >= least_epochs && epochs_done() < 8;
      },
      [&] { return fs::exists(path("run")); }};
  int while_importing = 0;
  int while_saving = 0;
  int after_a_checkpoint = 0;
  // A run that ends before its moment is tried again, so a third of the kills hit each of the
  // three.
  for (int kills = 0, trial = 0; kills < 50; ++trial) {
    ASSERT_LT(trial, 500) << "the run keeps ending before its kill";
    fs::remove_all(path("run"));
    fs::remove_all(path("cache"));
    Process process(resumable("run"), path("log"));
    const int moment = kills % 3;
    least_epochs = 1 + random.below(6);
    process.run_until(moments.at(moment));
    std::this_thread::sleep_for(
        std::chrono::microseconds(random.below(moment == 2 ? 150000 : 1000)));
    process.kill_when(moments.at(moment));
    if (process.finish().status != -SIGKILL) continue;
    ++kills;
    while_importing += moment == 0 && drafts_in(path("cache/datasets")) > 0 ? 1 : 0;
    while_saving += moment == 1 && drafts_in(path("run")) > 0 ? 1 : 0;
    after_a_checkpoint += fs::exists(path("run/checkpoint")) ? 1 : 0;

    run_json(resumable("run"));
    ASSERT_EQ(figures_in("run"), figures_in("unbroken")) << "trial " << trial;
    ASSERT_EQ(drafts_in(path("run")) + drafts_in(path("cache/datasets")), 0) << "trial " << trial;
  }
  EXPECT_EQ(while_importing, 17);
  EXPECT_EQ(while_saving, 17);
  EXPECT_GT(after_a_checkpoint, 0);
}

TEST_F(RealProcess, CtrlCAndSigtermStopARunAndKeepItsCheckpoint) {
  for (const int signal : {SIGINT, SIGTERM}) {
    fs::remove_all(path("run"));
    Process process(resumable("run") + Arguments{"--epochs", "1000000"}, path("log"));
    process.run_until([&] { return fs::exists(path("run/checkpoint")); });
    process.send(signal);
    const Outcome outcome = process.finish();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, ::testing::HasSubstr("stopped by a signal"));
    run_json({"predict", path("run"), data, "--out", path("scores.npy")});
  }
}

TEST_F(RealProcess, TwoRunsPrepareAndShareOneDataset) {
  Process first(resumable("first"), path("first"));
  Process second(resumable("second"), path("second"));
  const Outcome one = first.finish();
  const Outcome other = second.finish();
  ASSERT_EQ(one.status + other.status, 0) << one.err << other.err;
  EXPECT_EQ(figures_in("first"), figures_in("second"));
  EXPECT_THAT(one.err + other.err, ::testing::HasSubstr("using the prepared dataset"));
}

TEST_F(RealProcess, TheLeastBudgetThatARefusalNamesIsEnoughAndIsKept) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer holds memory of its own";
#endif
  run_json({"generate", "sbm", "--nodes", "60000", "--out", path("large")});
  run_json({"generate", "sbm", "--nodes", "60010", "--out", path("grown")});
  const Arguments run_large{"train",     path("large"), "--hidden", "256",       "--layers",
                            "3",         "--epochs",    "1",        "--device",  "cpu",
                            "--threads", "2",           "--out",    path("run"), "--memory"};
  const Outcome refused = Process(run_large + Arguments{"20MiB"}, path("log")).finish();
  ASSERT_EQ(refused.status, 2);
  EXPECT_FALSE(fs::exists(path("cache/datasets"))) << "refused before any work";
  const std::string lead = "with these settings is ";
  const int64_t least = std::stoll(refused.err.substr(refused.err.find(lead) + lead.size()));

  for (const Arguments& command :
       {run_large + Arguments{fmt::format("{}MiB", least)},
        Arguments{"predict", path("run"), path("grown"), "--out", path("scores.npy")}}) {
    const Outcome outcome = Process(command, path("log")).finish();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_LT(json_lines(outcome.out).back().at("peak_rss_mb"), least);
  }
  EXPECT_THAT(text_of(path("run/recipe.toml")), ::testing::HasSubstr("history = \"disk\""));
}

TEST_F(RealProcess, SampledRunsAndTheirPredictionsKeepTheirBudget) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer holds memory of its own";
#endif
  run_json({"generate", "sbm", "--nodes", "40000", "--features", "8", "--classes", "3", "--out",
            path("large")});
  const Arguments wide{"--hidden",    "512", "--layers",      "3",      "--epochs",  "1",
                       "--max-steps", "3",   "--device",      "cpu",    "--threads", "2",
                       "--fanout",    "3",   "--eval-method", "sampled"};
  // The program's own size differs between builds.
  const Outcome plan = Process(Arguments{"plan", data} + wide, path("log")).finish();
  const int64_t program = json_lines(plan.out)[0].at("items").at("program").at("ram_bytes");
  const int64_t mib = (program >> 20) + 120;
  const Arguments within = wide + Arguments{"--memory", fmt::format("{}MiB", mib)};
  for (const Arguments& command :
       {Arguments{"train", data, "--val-data", path("large")} + within,
        Arguments{"train", path("large"), "--induced", "--eval-every", "0", "--out", path("run")} +
            within,
        Arguments{"predict", path("run"), path("large"), "--out", path("scores.npy")}}) {
    const Outcome outcome = Process(command, path("log")).finish();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_LT(json_lines(outcome.out).back().at("peak_rss_mb"), mib) << command[2];
  }
}

}  // namespace
}  // namespace hindsight::test
