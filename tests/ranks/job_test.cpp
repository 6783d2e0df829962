// Jobs of the real program under mpirun.

#include <hindsight/core/timers.h>
#include <hindsight/io/arrays/npy.h>
#include <hindsight/runtime/ranks.h>
#include <hindsight/tests/cli/process.h>

namespace hindsight::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

constexpr const char* kIsolated = HINDSIGHT_SOURCE_DIR "/tools/loopback_only.sh";
constexpr double kPatienceSeconds = 30;  // A process that takes longer to end has hung.

int64_t occurrences(const std::string& text, const std::string& part) {
  int64_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

Arguments launcher(int ranks, const std::string& transport = "sm") {
  return {HINDSIGHT_LAUNCHER, "--mca", "btl", "self," + transport, "-n", std::to_string(ranks)};
}

// The launcher's children, by rank.
std::map<int, pid_t> ranks_of(const Process& job) {
  std::map<int, pid_t> ranks;
  const std::string mark = "OMPI_COMM_WORLD_RANK=";
  for (const auto& thread : fs::directory_iterator(fmt::format("/proc/{}/task", job.id()))) {
    std::ifstream children(thread.path() / "children");
    for (pid_t child = 0; children >> child;) {
      const std::string variables = text_of(fmt::format("/proc/{}/environ", child));
      ranks[std::stoi(variables.substr(variables.find(mark) + mark.size()))] = child;
    }
  }
  return ranks;
}

// A launcher may exit before its ranks have, so this waits.
bool ends_soon(pid_t process) {
  for (const Stopwatch watch; watch.seconds() < kPatienceSeconds;) {
    const std::string status = text_of(fmt::format("/proc/{}/stat", process));
    if (status.empty() || status.find(") Z ") != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

class Jobs : public CommandLine {
 protected:
  Outcome job(const Arguments& start, const Arguments& arguments) const {
    return Process(arguments, path("job"), start).finish();
  }
  std::vector<nlohmann::json> job_json(const Arguments& start, const Arguments& arguments) const {
    const Outcome outcome = job(start, arguments);
    if (outcome.status != 0) throw Error("exit status {}: {}", outcome.status, outcome.err);
    return json_lines(outcome.out);
  }
};

class JobsOn : public Jobs, public ::testing::WithParamInterface<std::tuple<int, std::string>> {};
INSTANTIATE_TEST_SUITE_P(
    Ranks, JobsOn, ::testing::Combine(::testing::Values(2, 3), ::testing::Values("sm", "tcp")),
    [](const auto& info) {
      return fmt::format("{}_{}", std::get<0>(info.param), std::get<1>(info.param));
    });

TEST_P(JobsOn, AKilledRankEndsTheJobWhichThenResumes) {
  const auto& [ranks, transport] = GetParam();
  const Arguments start = launcher(ranks, transport);
  const Arguments flags{"--eval-every", "0", "--resume", "--out"};
  Process doomed(train(flags + Arguments{path("run"), "--epochs", "1000000"}), path("doomed"),
                 start);
  doomed.run_until([&] { return fs::exists(path("run/checkpoint")); });
  const std::map<int, pid_t> processes = ranks_of(doomed);
  ASSERT_EQ(std::ssize(processes), ranks);
  const int victim = transport == "sm" ? ranks - 1 : 0;
  kill(processes.at(victim), SIGKILL);
  const Stopwatch since_death;
  doomed.run_until([&] { return since_death.seconds() > kPatienceSeconds; });
  ASSERT_FALSE(doomed.running());
  const Outcome ending = doomed.finish();
  EXPECT_NE(ending.status, 0);
  if (transport == "sm") {
    EXPECT_THAT(ending.err, HasSubstr("signal 9"));
  } else {
    // A survivor may notice before the launcher does. Open MPI then aborts it with "Socket closed",
    // although our communicator returns errors.
    EXPECT_THAT(ending.err, ::testing::AnyOf(HasSubstr("signal 9"), HasSubstr("Socket closed"),
                                             HasSubstr("another rank has ended")));
  }
  for (const auto& [rank, process] : processes) EXPECT_TRUE(ends_soon(process)) << rank;

  const auto until = [&, done = occurrences(ending.out, "\n")](const std::string& run,
                                                               int64_t more) {
    return train(flags + Arguments{path(run), "--epochs", std::to_string(done + more)});
  };
  job_json(start, until("run", 2));
  job_json(start, until("straight", 2));
  const auto figures = [&](const std::string& run) {
    return figures_of(json_lines(text_of(path(run + "/metrics.jsonl"))));
  };
  EXPECT_EQ(figures("run"), figures("straight"));

  const auto more = job_json(launcher(5 - ranks, transport), until("run", 3));
  ASSERT_EQ(more.size(), 2);
  EXPECT_EQ(more.back().at("ranks"), 5 - ranks);
  EXPECT_EQ(run_json(until("run", 4)).size(), 2);
  EXPECT_LT(more.front().at("loss"), figures("run").front().at("loss"));
}

TEST_F(Jobs, AProgramWithoutItsMpiModuleTrainsAloneAndNamesWhatRanksNeed) {
  fs::create_directory(path("moved"));
  const std::string copy = path("moved/hindsight");
  fs::copy_file(HINDSIGHT_PROGRAM, copy);
  const Arguments in_its_place{"/bin/sh", "-c", R"(shift; exec "$0" "$@")", copy};
  EXPECT_EQ(job(in_its_place, train({})).status, 0);
  EXPECT_EQ(job_json(in_its_place, {"info"}).at(0).at("mpi"), false);
  EXPECT_EQ(job_json({}, {"info"}).at(0).at("mpi"), true);
  const Outcome outcome = job(launcher(2) + in_its_place, train({}));
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("several ranks need libhindsight_mpi"));
}

TEST_F(Jobs, OnlyTheFirstRankPrintsAndWrites) {
  const Outcome outcome = job(launcher(3), train({"--out", path("run"), "--profile"}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(occurrences(outcome.err, "training sage"), 1);
  EXPECT_EQ(occurrences(outcome.err, "METIS is cutting"), 1);
  EXPECT_EQ(text_of(path("run/metrics.jsonl")), outcome.out);
  const auto lines = json_lines(outcome.out);
  ASSERT_EQ(lines.size(), 4);
  for (const char* key : {"exchanged_bytes", "reduced_bytes", "eval_exchanged_bytes"})
    EXPECT_GT(lines[0].at(key), 0) << key;
  EXPECT_LT(lines.back().at("rank_share"), 0.4);
  EXPECT_LT(lines.back().at("rank_cut"), lines.back().at("edge_cut"));
  EXPECT_TRUE(fs::exists(path("run/report.html")));

  const Arguments predict{"predict", path("run"), data, "--out"};
  run_json(predict + Arguments{path("alone.npy")});
  EXPECT_EQ(job_json(launcher(2), predict + Arguments{path("shared.npy")}).size(), 1);
  EXPECT_THAT(
      open_npy(path("shared.npy")).read_all(),
      ::testing::Pointwise(::testing::DoubleNear(1e-4), open_npy(path("alone.npy")).read_all()));
}

TEST_F(Jobs, AnErrorOnOtherRanksEndsAllWithOneMessage) {
  for (const char* others : {"1", "2"}) {
    // They cannot find their data, while the first rank waits for them.
    const Arguments first =
        launcher(1) + Arguments{HINDSIGHT_PROGRAM} + train() + Arguments{":", "-n", others};
    const Outcome outcome = job(first, {"train", path("missing")});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, ::testing::ContainsRegex("rank [12]: error: .*missing"));
    EXPECT_EQ(occurrences(outcome.err, ": error: "), 1) << outcome.err;
  }
}

TEST_F(Jobs, AnErrorIsReportedEvenIfTheFirstRankHasFinished) {
  const Arguments first =
      launcher(1) + Arguments{HINDSIGHT_PROGRAM, "train", "--help", ":", "-n", "1"};
  const Outcome outcome = job(first, {"train", "--no-such-flag"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("rank 1: error: .*no-such-flag"));
}

TEST_F(Jobs, AnErrorOnAllRanksIsTheFirstsToReportAndKeepsItsStatus) {
  const Outcome usage = job(launcher(3), train({"--no-such-flag"}));
  EXPECT_EQ(usage.status, 2);
  EXPECT_THAT(usage.err, ::testing::ContainsRegex("hindsight: error: .*no-such-flag"));
  EXPECT_EQ(occurrences(usage.err, "no-such-flag"), 1) << usage.err;
  const Outcome diverged = job(launcher(2), train({"--lr", "1e30", "--optimizer", "sgd"}));
  EXPECT_EQ(diverged.status, 1);
  EXPECT_EQ(occurrences(diverged.err, "lower lr"), 1) << diverged.err;
}

TEST_F(Jobs, SampledRecipesRunUnderEveryCachePolicy) {
  for (const std::string name : {"reddit-sage", "id-features-gcn"}) {
    const Arguments flags = train({"--recipe", HINDSIGHT_SOURCE_DIR "/recipes/" + name + ".toml",
                                   "--hidden", "16", "--sample-ahead"});
    std::set<double> losses;
    std::map<std::string, double> rates;
    for (const std::string policy : {"planned", "lru", "lfu", "lfuopt"}) {
      const auto lines = job_json(launcher(2), flags + Arguments{"--cache-policy", policy});
      losses.insert(lines[2].at("loss").get<double>());
      rates[policy] = lines.back().at("remote_hit_rate");
      EXPECT_GT(rates[policy], 0) << name << ", " << policy;
      EXPECT_GT(lines.back().at("test"), 0.6) << name << "; a third is chance";
    }
    EXPECT_EQ(losses.size(), 1) << name;
    EXPECT_GT(rates["planned"], rates["lru"]) << name;
  }
}

TEST_F(Jobs, APlanIsThatOfOneRank) {
  const Arguments plan{"plan", data, "--device", "cpu", "--parts", "24"};
  const auto alone = run_json(plan).at(0).at("items");
  const auto lines = job_json(launcher(3), plan);
  ASSERT_EQ(lines.size(), 1);
  const auto shared = lines[0].at("items");
  for (const char* item : {"features", "histories"})
    EXPECT_NEAR(shared.at(item).at("ram_bytes").get<double>() /
                    alone.at(item).at("ram_bytes").get<double>(),
                0.35, 0.05)
        << item;
  EXPECT_TRUE(shared.contains("exchange_between_ranks"));
}

// Starting MPI with a transport that does not exist would fail.
TEST_F(Jobs, ASingleProcessNeverStartsMpi) {
  const Arguments without_mpi{kIsolated, "env", "OMPI_MCA_pml=none"};
  EXPECT_EQ(job(without_mpi, train()).status, 0);
  const Arguments told_two = without_mpi + Arguments{"SLURM_STEP_NUM_TASKS=2"};
  EXPECT_EQ(job(told_two + Arguments{"HINDSIGHT_MPI=off"}, train()).status, 0);
  EXPECT_NE(job(told_two, train()).status, 0);
}

TEST_F(Jobs, TasksThatMpiCannotSeeAreRefused) {
  const Outcome outcome =
      job({kIsolated, "env", "OMPI_MCA_btl=self", "SLURM_STEP_NUM_TASKS=2"}, train());
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("--mpi=pmix"));
}

}  // namespace
}  // namespace hindsight::test
