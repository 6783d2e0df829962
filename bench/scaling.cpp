#include <algorithm>
#include <system_error>

#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hindsight/bench/scaling.h>
#include <hindsight/bench/training.h>
#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/generators.h>

namespace hindsight::bench {
namespace {

struct Configuration {
  int64_t nodes;
  double cut;
  std::string histories;
};

Recipe scaling_recipe(const Configuration& configuration, const ScalingOptions& options) {
  // Batches keep their size as the graph grows, so time should grow as the nodes do.
  constexpr int64_t kNodesPerPart = 1000;
  constexpr int64_t kPartsPerBatch = 8;
  const int64_t parts = std::max(2 * kPartsPerBatch, configuration.nodes / kNodesPerPart);
  const std::string& histories = configuration.histories;
  return {.model = {"sage", {{"layers", "3"}, {"hidden", "128"}}},
          .train = {.parts = parts,
                    .batch_size = kPartsPerBatch,
                    .batching = Batching::kRegroup,
                    .cache_partition = false,  // Or only some peaks would include METIS.
                    .epochs = options.epochs,
                    .eval_every = 0,
                    .history = {.place = histories == "in-place" ? Place::kDevice : Place::kRam,
                                .transfers =
                                    histories == "sync" ? Transfers::kSync : Transfers::kAsync},
                    .threads = options.threads},
          .device = "cpu"};
}

void run_here(const Configuration& configuration, const ScalingOptions& options, Console& console) {
  const auto& [nodes, cut, histories] = configuration;
  Recipe recipe = scaling_recipe(configuration, options);
  int64_t training_mb = 0;
  recipe.train.on_epoch = [&](const EpochReport&) { training_mb = resident_bytes() >> 20; };
  auto [result, partition] = train(recipe, generate_sbm({.nodes = nodes, .cut = cut}));

  const double loss = result.epochs.back().loss;
  std::ranges::sort(result.epochs, {}, &EpochReport::train_seconds);
  const EpochReport& median = result.epochs[(result.epochs.size() - 1) / 2];
  const double waited = median.profile[Phase::kHistory];
  const int64_t peak_mb = peak_resident_bytes() >> 20;
  console.result({{"nodes", nodes},
                  {"cut", cut},
                  {"histories", histories},
                  {"edge_cut", partition.edge_cut},
                  {"loss", loss},
                  {"epoch_seconds", median.train_seconds},
                  {"history_wait_seconds", waited},
                  {"rss_mb", training_mb},
                  {"peak_rss_mb", peak_mb}},
                 fmt::format("{:>8} nodes  cut {:4.1f}% (METIS {:4.1f}%)  {:<8}  epoch {:7.3f} s  "
                             "waiting {:6.3f} s  memory {:>5} MiB, peak {:>5}",
                             nodes, 100 * cut, 100 * partition.edge_cut, histories,
                             median.train_seconds, waited, training_mb, peak_mb));
}

void run_in_new_process(const Configuration& configuration, const ScalingOptions& options,
                        const Console& console) {
  std::vector<std::string> command{"bench_sbm",
                                   "--scaling",
                                   fmt::format("--nodes={}", configuration.nodes),
                                   fmt::format("--cuts={}", configuration.cut),
                                   fmt::format("--histories={}", configuration.histories),
                                   fmt::format("--epochs={}", options.epochs),
                                   fmt::format("--threads={}", options.threads)};
  if (console.json) command.emplace_back("--json");
  std::vector<char*> argv(command.size() + 1, nullptr);
  std::ranges::transform(command, argv.begin(), [](std::string& word) { return word.data(); });

  const std::string shown = fmt::to_string(fmt::join(command, " "));
  pid_t child = 0;
  if (const int error =
          posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, argv.data(), environ);
      error != 0) {
    throw Error("cannot start `{}`: {}", shown, std::generic_category().message(error));
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child) throw Error("cannot wait for `{}`", shown);
  if (WIFSIGNALED(status)) {
    throw Error("`{}` was ended by signal {}; it may have run out of memory", shown,
                WTERMSIG(status));
  }
  if (WEXITSTATUS(status) == 2) throw InputError("stopped at `{}`", shown);
  if (WEXITSTATUS(status) != 0) throw Error("stopped at `{}`", shown);
}

}  // namespace

void run_scaling(const ScalingOptions& options, Console& console) {
  std::vector<Configuration> configurations;
  for (const int64_t nodes : options.nodes) {
    require_range<int64_t>("nodes", nodes, 100, 2'000'000'000);
    for (const double cut : options.cuts) {
      require_range("cuts", cut, 0.0, 1.0);
      for (const std::string& histories : options.histories) {
        configurations.push_back({.nodes = nodes, .cut = cut, .histories = histories});
        validate(scaling_recipe(configurations.back(), options).train);
      }
    }
  }
  if (configurations.size() == 1) {
    run_here(configurations.front(), options, console);
    return;
  }
  for (const Configuration& configuration : configurations) {
    run_in_new_process(configuration, options, console);
  }
}

}  // namespace hindsight::bench
