#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <sstream>

#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Finished {
  int status = 0;
  std::string out;
  std::string err;

  std::vector<json> lines() const {
    std::vector<json> parsed;
    std::istringstream stream(out);
    for (std::string line; std::getline(stream, line);) parsed.push_back(json::parse(line));
    return parsed;
  }
};

std::string text_of(const std::filesystem::path& file) {
  std::ifstream stream(file);
  return {std::istreambuf_iterator<char>(stream), {}};
}

Finished run(const std::string& command) {
  const ScratchFolder folder;
  const std::string line = fmt::format("'{0}'/{1} >'{2}/out' 2>'{2}/err'", HINDSIGHT_BENCH_DIR,
                                       command, folder.path().string());
  // NOLINTNEXTLINE(bugprone-command-processor,concurrency-mt-unsafe): fixed commands, one thread
  const int status = std::system(line.c_str());
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
          .out = text_of(folder / "out"),
          .err = text_of(folder / "err")};
}

TEST(BenchCluster, ScalesTheRecipeAndAveragesSeeds) {
  const Finished finished = run("bench_cluster --graphs 80 --epochs 1 --seeds 2 --json");
  ASSERT_EQ(finished.status, 0) << finished.err;
  const std::vector<json> lines = finished.lines();
  ASSERT_EQ(lines.size(), 3);
  EXPECT_NE(lines[0].at("loss"), lines[1].at("loss"));
  const json& summary = lines[2];
  EXPECT_EQ(summary.at("parts"), 80);
  EXPECT_EQ(summary.at("batch_size"), 2);
  const double first = lines[0].at("test");
  const double second = lines[1].at("test");
  EXPECT_NEAR(summary.at("accuracy"), (first + second) / 2, 1e-12);
  EXPECT_NEAR(summary.at("accuracy_deviation"), std::abs(first - second) / std::sqrt(2), 1e-12);
}

TEST(BenchCluster, AblationVariesPartsAndPenalty) {
  const Finished finished = run("bench_cluster --ablation --graphs 12 --epochs 2 --json");
  ASSERT_EQ(finished.status, 0) << finished.err;
  std::vector<std::string> names;
  std::map<std::string, double> cut;
  std::map<std::string, double> error;
  for (const json& line : finished.lines()) {
    const std::string& name = names.emplace_back(line.at("name"));
    cut[name] = line.at("edge_cut");
    error[name] = line.at("history_error");
  }
  ASSERT_THAT(names,
              ElementsAre("full-batch", "random", "random+penalty", "metis", "metis+penalty"));
  EXPECT_EQ(cut["full-batch"], 0);
  EXPECT_EQ(error["full-batch"], 0);
  EXPECT_GT(cut["random"], 0.8);
  EXPECT_LT(cut["metis"], 0.3);
  EXPECT_NE(error["random"], error["random+penalty"]);
  EXPECT_NE(error["metis"], error["metis+penalty"]);
}

TEST(BenchSbm, PatternIsScoredByMeanRecall) {
  const Finished finished = run("bench_sbm --graphs 20 --epochs 1 --json");
  ASSERT_EQ(finished.status, 0) << finished.err;
  const std::vector<json> lines = finished.lines();
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[1].at("name"), "pattern");
  EXPECT_EQ(lines[1].at("mean_recall"), lines[0].at("test"));
}

TEST(BenchSbm, ScalingGivesOneLossWhereverHistoriesLive) {
  const Finished finished =
      run("bench_sbm --scaling --nodes 6400 --cuts 0.05,0.5 --epochs 1 --json");
  ASSERT_EQ(finished.status, 0) << finished.err;
  const std::vector<json> lines = finished.lines();
  ASSERT_EQ(lines.size(), 6);
  const std::vector<std::string> histories{"sync", "async", "in-place"};
  for (size_t i = 0; i < lines.size(); ++i) {
    EXPECT_EQ(lines[i].at("histories"), histories[i % 3]);
    EXPECT_EQ(lines[i].at("loss"), lines[i - (i % 3)].at("loss"));
    EXPECT_GE(lines[i].at("history_wait_seconds"), 0);
    EXPECT_GT(lines[i].at("epoch_seconds"), 0);
  }
  EXPECT_LT(lines[0].at("edge_cut"), lines[3].at("edge_cut"));
}

// The program itself fails if the two sides of an aggregation or an assembly disagree.
TEST(BenchKernels, RunsEveryKernelBesideLibTorch) {
  const Finished finished =
      run("bench_kernels --shrink 200 --benchmark_min_time=1x --benchmark_format=json "
          "--benchmark_filter=-in_cache");
  ASSERT_EQ(finished.status, 0) << finished.err;
  const json report = json::parse(finished.out);
  std::set<std::string> families;
  std::set<std::string> ours;
  std::set<std::string> theirs;
  for (const json& result : report.at("benchmarks")) {
    const std::string name = result.at("name");
    families.insert(name.substr(0, name.find('/')));
    if (const size_t side = name.find("/hindsight"); side != std::string::npos) {
      ours.insert(name.substr(0, side));
    } else {
      theirs.insert(name.substr(0, name.find("/libtorch")));
    }
  }
  EXPECT_THAT(families, ElementsAre("aggregate", "assemble", "ceiling", "pull", "push", "rows"));
  EXPECT_EQ(ours, theirs);
}

TEST(BenchPrograms, RefuseBadInput) {
  const std::map<std::string, std::string> causes{
      {"bench_cluster --graphs 0", "graphs must be at least 1"},
      {"bench_cluster --seeds -1", "seeds must be at least 1"},
      {"bench_cluster --epochs 0", "epochs"},
      {"bench_cluster --recipe missing.toml", "missing.toml"},
      {"bench_sbm --nodes 1000", "--scaling"},
      {"bench_sbm --scaling --cuts 0.1,2", "cuts must be from 0 to 1"},
      {"bench_sbm --scaling --histories disk", "disk"},
      {"bench_kernels --simd abacus", "abacus"},
      {"bench_kernels --benchmark_filter=abacus", "matches nothing"},
      {"bench_kernels --fast", "--fast"}};
  for (const auto& [command, cause] : causes) {
    const Finished finished = run(command);
    EXPECT_EQ(finished.status, 2) << command;
    EXPECT_THAT(finished.err, HasSubstr(cause)) << command;
  }
}

}  // namespace
}  // namespace hindsight::test
