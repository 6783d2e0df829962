#include <hindsight/tests/cli/process.h>

namespace hindsight::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// Enough that a trial is still running when its signal comes, on a busy machine too.
constexpr const char* kManyEpochs = "200";

class Sweeps : public CommandLine {
 public:
  Arguments sweep(const std::string& text, const std::string& out = "out") const {
    std::ofstream(path("sweep.toml")) << "data = 'my graph'\nset = { hidden = 8, device = 'cpu' }\n"
                                      << text;
    return {"sweep", path("sweep.toml"), "--out", path(out), "--epochs", "3", "--threads", "2"};
  }

  std::vector<nlohmann::json> trials(const std::string& out = "out") const {
    const auto results = nlohmann::json::parse(text_of(path(out + "/results.json")));
    std::vector<nlohmann::json> all;
    for (const auto& setting : results["studies"][0]["settings"]) {
      all.insert(all.end(), setting["trials"].begin(), setting["trials"].end());
    }
    return all;
  }

  std::string run_of(const nlohmann::json& trial, const std::string& out = "out") const {
    return path(out + "/runs/" + trial["trial"].get<std::string>());
  }
  static std::vector<nlohmann::json> figures(const std::string& run) {
    return figures_of(json_lines(text_of(run + "/metrics.jsonl")));
  }
};

TEST_F(Sweeps, TrialsAreOrdinaryRunsThatTheirRecipesRepeat) {
  const auto lines = run_json(sweep("seeds = 2\ngrid.lr = [0, 0.05]") +
                              Arguments{"--jobs", "2", "--memory", "2GiB"});
  ASSERT_EQ(lines.size(), 1);
  EXPECT_EQ(lines[0]["chosen"]["varied"]["lr"], 0.05);
  const std::string best = path("out/" + lines[0]["chosen"]["best_run"].get<std::string>());
  EXPECT_EQ(run_json({"predict", best, data, "--out", path("p.csv")})[0]["nodes"], 600);
  ASSERT_EQ(trials().size(), 4);
  const std::string last = run_of(trials().back());
  EXPECT_THAT(
      text_of(last + "/recipe.toml"),
      AllOf(HasSubstr("\nseed = 1\n"), HasSubstr("threads = 1\n"), HasSubstr("memory = \"1GiB\"")));
  Process again({"train", data, "--recipe", last + "/recipe.toml"}, path("log"));
  EXPECT_EQ(figures_of(json_lines(again.finish().out)), figures(last));
  EXPECT_THAT(text_of(path("out/report.html")),
              AllOf(HasSubstr("History error"), HasSubstr("against memory")));
  const std::filesystem::directory_iterator cuts(path("cache/partitions"));
  EXPECT_EQ(std::count_if(begin(cuts), end(cuts),
                          [](const auto& entry) { return entry.path().extension() == ".parts"; }),
            1);
}

TEST_F(Sweeps, AFailedTrialIsRecordedAndTheRestGoOn) {
  const Arguments arguments = sweep("grid.lr = [1e30, 0.05]");
  EXPECT_EQ(run(arguments).status, 1);
  EXPECT_EQ(trials()[0]["state"], "failed");
  EXPECT_THAT(trials()[0]["error"], HasSubstr("loss"));
  EXPECT_EQ(trials()[1]["state"], "done");
  EXPECT_THAT(run(arguments).err,
              AllOf(Not(HasSubstr("seed 0")), HasSubstr("1 of the trials failed")));
  EXPECT_THAT(run(arguments + Arguments{"--retry"}).err,
              AllOf(HasSubstr("lr=1e+30, seed 0"), Not(HasSubstr("lr=0.05"))));
}

TEST_F(Sweeps, ShardsShareOutTheTrialsAndAnEditRepeatsNone) {
  const auto done = [&] {
    return std::ranges::count_if(trials(),
                                 [](const auto& trial) { return trial["state"] == "done"; });
  };
  run_json(sweep("seeds = 3") + Arguments{"--only-report"});
  EXPECT_EQ(done(), 0);
  run_json(sweep("seeds = 3") + Arguments{"--shard", "1/2"});
  EXPECT_EQ(done(), 1);
  run_json(sweep("seeds = 3") + Arguments{"--shard", "0/2"});
  EXPECT_EQ(done(), 3);
  EXPECT_THAT(run(sweep("seeds = 4")).err, AllOf(HasSubstr("seed 3"), Not(HasSubstr("seed 2"))));
  EXPECT_EQ(done(), 4);
}

TEST_F(Sweeps, AStoppedOneGoesOnToTheSameNumbers) {
  const Arguments longer{"--epochs", kManyEpochs};
  run_json(sweep("seeds = 1", "unbroken") + longer);
  const nlohmann::json trial = trials("unbroken")[0];
  for (const int signal : {SIGINT, SIGKILL}) {
    std::filesystem::remove_all(path("out"));
    Process process(sweep("seeds = 1") + longer, path("log"));
    process.run_until([&] { return !text_of(run_of(trial) + "/metrics.jsonl").empty(); });
    const std::string first_line =
        json_lines(text_of(run_of(trial) + "/metrics.jsonl")).at(0).dump();
    process.run_until(
        [&] { return json_lines(text_of(run_of(trial) + "/metrics.jsonl")).size() > 1; });
    process.send(signal);
    ASSERT_NE(process.finish().status, 0) << "the sweep ended before signal " << signal;
    // With other jobs, too: the trial keeps its thread count.
    run_json(sweep("seeds = 1") + longer + Arguments{"--jobs", "2"});
    EXPECT_EQ(figures(run_of(trial)), figures(run_of(trial, "unbroken")));
    EXPECT_EQ(json_lines(text_of(run_of(trial) + "/metrics.jsonl")).at(0).dump(), first_line)
        << "the first epoch has other times, so it was run again";
  }
}

TEST_F(Sweeps, ATrialThatIsSignalledAloneResumesWithNewFlags) {
  const Arguments arguments = sweep("seeds = 1") + Arguments{"--epochs", kManyEpochs};
  run_json(arguments + Arguments{"--only-report"});
  const std::string folder_of_run = run_of(trials()[0]);
  Process process(arguments, path("log"));
  process.run_until([&] { return std::filesystem::exists(folder_of_run + "/checkpoint"); });
  pid_t trial = 0;
  std::ifstream(fmt::format("/proc/{0}/task/{0}/children", process.id())) >> trial;
  if (trial == 0) GTEST_SKIP() << "this kernel does not list a process's children";
  kill(trial, SIGTERM);
  EXPECT_EQ(process.finish().status, 1);
  EXPECT_EQ(trials()[0]["state"], "pending");
  run_json(arguments + Arguments{"--history", "ram"});
  EXPECT_THAT(text_of(folder_of_run + "/recipe.toml"), HasSubstr("history = \"ram\""));
}

TEST_F(Sweeps, ChangedDataAndForgottenFlagsAreNoticed) {
  EXPECT_THAT(run(sweep("grid.lr = [0.01]")).err, Not(HasSubstr("warning")));
  const Outcome other = run(sweep("grid.lr = [0.5]") + Arguments{"--only-report"});
  EXPECT_THAT(other.err, HasSubstr("another file or other flags"));
  EXPECT_EQ(trials()[0]["state"], "done");

  run_json({"generate", "sbm", "--out", path("other"), "--nodes", "600"});
  const auto after_replacing = [&](const std::string& file) {
    std::filesystem::rename(path("other/" + file), data + "/" + file);
    return run(sweep("grid.lr = [0.01, 0.02]")).err;
  };
  for (const std::string file : {"edge_index.npy", "x.npy"}) {
    std::filesystem::copy(data + "/" + file, path(file));
    EXPECT_THAT(after_replacing(file), HasSubstr("the edges or features of"));
    std::filesystem::rename(path(file), data + "/" + file);
    EXPECT_EQ(run(sweep("grid.lr = [0.01]")).status, 0);
  }
  EXPECT_THAT(after_replacing("y.npy"), HasSubstr("labels or splits"));
}

TEST_F(Sweeps, MistakesAreRefusedBeforeAnythingIsMade) {
  const std::vector<std::pair<Arguments, std::string>> mistakes{
      {{"--shard", "2/2"}, "I/N"},
      {{"--shard", "1"}, "I/N"},
      {{"--device", "cdua"}, "device must be"},
      {{"--data", "no/graph"}, "does not exist"},
      {{"--val-data", "no/graph"}, "does not exist"},
      {{"--seed", "3"}, "`seeds`"},
      {{"--out", data}, "other than a sweep"}};
  for (const auto& [flags, message] : mistakes) {
    const Outcome outcome = run(sweep("") + flags);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_THAT(run(sweep("grid.droput = [0]")).err, HasSubstr("nearest is 'dropout'"));
  EXPECT_FALSE(std::filesystem::exists(path("out")));
}

TEST_F(Sweeps, ASingleRunHasARecordAndAReport) {
  run_json(
      train({"--out", path("run"), "--seed", "5", "--threads", "1", "--published-score", "12.5"}));
  const auto record = [&] { return nlohmann::json::parse(text_of(path("run/run.json"))); };
  const nlohmann::json first = record();
  EXPECT_EQ(first["seed"], 5);
  EXPECT_EQ(first["threads"], 1);
  EXPECT_EQ(first["data_checksum"].get<std::string>().size(), 16);
  for (const char* key : {"revision", "libtorch", "metis", "compiler", "cpu"}) {
    EXPECT_FALSE(first.at(key).get<std::string>().empty()) << key;
  }
  EXPECT_FALSE(first.contains("resumed_from"));
  EXPECT_THAT(text_of(path("run/report.html")), AllOf(HasSubstr("12.50"), HasSubstr("<polyline")));
  run_json(train({"--out", path("run"), "--resume", "--epochs", "4", "--threads", "2"}));
  EXPECT_EQ(record()["resumed_from"], first);
}

}  // namespace
}  // namespace hindsight::test
