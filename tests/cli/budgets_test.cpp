// Budgets of memory and threads, which only a real process shows.

#include <hindsight/io/generators.h>
#include <hindsight/io/load.h>
#include <hindsight/tests/cli/process.h>
#include <hindsight/tests/support/scoped_variable.h>

namespace hindsight::test {
namespace {

class Budgets : public CommandLine {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer holds memory of its own";
#endif
  }

  // The program's own size differs between builds.
  int64_t program_mib() const {
    const Outcome plan = Process({"plan", data, "--device", "cpu"}, path("log")).finish();
    return json_lines(plan.out)[0].at("items").at("program").at("ram_bytes").get<int64_t>() >> 20;
  }

  // Runs `command` with `mib`, and returns its outcome and the most MiB that it was seen to hold.
  std::pair<Outcome, int64_t> within(const Arguments& command, int64_t mib) const {
    Process process(command + Arguments{"--memory", fmt::format("{}MiB", mib)}, path("log"));
    int64_t peak = 0;
    process.run_until([&] {
      const std::string status = text_of(fmt::format("/proc/{}/status", process.id()));
      // Until its exec, the child has this process's memory.
      const size_t field = status.find("VmHWM:");
      if (status.starts_with("Name:\thindsight") && field != std::string::npos)
        peak = std::stoll(status.substr(field + 6)) >> 10;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      return false;
    });
    return {process.finish(), peak};
  }

  // `command` is refused with `mib`, and then keeps the budget that the refusal names.
  void expect_least_does(const Arguments& command, int64_t mib = 20) const {
    SCOPED_TRACE(::testing::PrintToString(command));
    const Outcome refused = within(command, mib).first;
    const std::string lead = "with these settings is ";
    ASSERT_EQ(refused.status, 2) << refused.err;
    ASSERT_THAT(refused.err, ::testing::HasSubstr(lead));
    const int64_t least = std::stoll(refused.err.substr(refused.err.find(lead) + lead.size()));
    const auto [outcome, peak] = within(command, least);
    EXPECT_EQ(outcome.status, 0) << refused.err << outcome.err;
    EXPECT_LT(peak, least);
  }

  // No cut of these leaves only a quarter of the edges between clusters.
  std::string tangled(const std::string& name, const RandomGraphOptions& options) const {
    Dataset dataset = generate_sbm({.nodes = options.nodes, .features = 32});
    dataset.graph = random_graph(1, options);
    save_npy_folder(dataset, path(name));
    return path(name);
  }
};

Arguments briefly(const std::string& command, const std::string& graph, const Arguments& flags) {
  return Arguments{command, graph,      "--epochs", "1",         "--max-steps",
                   "3",     "--device", "cpu",      "--threads", "2"} +
         flags;
}

TEST_F(Budgets, TheLeastDoesForAnyGraph) {
  const Arguments wide{"--hidden", "512", "--layers", "3", "--eval-every", "0"};
  const std::string random = tangled("random", {.nodes = 12'000, .edges = 240'000});
  const std::string hub = tangled("hub", {.nodes = 20'000, .edges = 20'000, .hub = true});
  expect_least_does(briefly("train", random, wide));
  expect_least_does(briefly("train", hub, wide));
  std::filesystem::remove_all(path("cache"));
  // This leaves no room to cut the graph and see.
  expect_least_does(briefly("train", hub, wide), program_mib() + 4);
}

TEST_F(Budgets, TheLeastDoesForAnyMethodAndCommand) {
  const std::string hub = tangled("hub", {.nodes = 8'000, .edges = 40'000, .hub = true});
  for (const Arguments& flags :
       std::vector<Arguments>{{"--method", "neighbor", "--fanout", "5", "--out", path("run")},
                              {"--method", "full"},
                              {"--model", "gat", "--parts", "10", "--partitioner", "metis",
                               "--val-data", hub, "--allow-split-overlap"}}) {
    expect_least_does(briefly("train", hub, Arguments{"--hidden", "256"} + flags));
  }
  expect_least_does(briefly("plan", hub, {"--model", "gcn", "--parts", "9"}));
  expect_least_does(
      {"predict", path("run"), hub, "--out", path("p.npy"), "--embeddings", path("e.npy")});
  expect_least_does({"import", hub, "--out", path("stored"), "--parts", "20"});
  expect_least_does({"partition", hub, "--parts", "30"});
}

TEST_F(Budgets, TheLeastDoesForAModelThatIsMostlyWeights) {
  const Arguments heavy = briefly(
      "train", data, {"--hidden", "1536", "--layers", "4", "--out", path("run"), "--resume"});
  expect_least_does(heavy);
  expect_least_does(heavy + Arguments{"--epochs", "2"});
  expect_least_does({"predict", path("run"), data, "--out", path("p.npy")});
}

TEST_F(Budgets, ARefusalComesWithinTheBudget) {
  const int64_t mib = program_mib() + 64;
  const std::string larger = tangled("larger", {.nodes = 2'000, .edges = 200'000});
  for (const Arguments& command :
       {briefly("train", data, {"--hidden", "8192", "--layers", "3"}),
        briefly("plan", data, {"--hidden", "65536", "--layers", "3"}),
        // These weights fit, but a trial step does not.
        briefly("train", larger, {"--model", "pna", "--hidden", "256", "--method", "full"})}) {
    const auto [outcome, peak] = within(command, mib);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, ::testing::HasSubstr("the least that would do"));
    EXPECT_LT(peak, mib) << ::testing::PrintToString(command);
  }
}

TEST_F(Budgets, RunsAndSweepsTakeTheThreadsOfTheEnvironment) {
  const ScopedVariable threads("OMP_NUM_THREADS", "1");
  EXPECT_THAT(Process(train(), path("log")).finish().err, ::testing::HasSubstr("with 1 threads"));
  std::ofstream(path("sweep.toml")) << "data = 'my graph'\nseeds = 1\n[set]\nepochs = 1\n";
  run_json({"sweep", path("sweep.toml"), "--out", path("sweep")});
  const auto trial = std::filesystem::directory_iterator(path("sweep/runs"))->path();
  EXPECT_THAT(text_of(trial / "recipe.toml"), ::testing::HasSubstr("\nthreads = 1\n"));
}

}  // namespace
}  // namespace hindsight::test
