#include <array>

#include <hindsight/bench/graph_set.h>
#include <hindsight/bench/program.h>

namespace hindsight::bench {
namespace {

constexpr int64_t kAblationGraphs = 1000;  // Few enough for one full batch to fit in memory.

void run_flagship(const GraphSetFlags& flags, Console& console) {
  const int64_t graphs = flags.graphs.value_or(GraphSetOptions{}.graphs);
  const Recipe recipe = scaled_recipe(flags, graphs);
  run_seeds("cluster", recipe, generate_cluster({.graphs = graphs}), flags.seeds, Epochs::kPrint,
            console);
}

void run_ablation(const GraphSetFlags& flags, Console& console) {
  struct Variant {
    const char* name;
    Method method;
    Partitioner partitioner;
    bool penalty;
  };
  constexpr std::array kVariants{
      Variant{"full-batch", Method::kFull, Partitioner::kMetis, /*penalty=*/false},
      Variant{"random", Method::kGas, Partitioner::kRandom, /*penalty=*/false},
      Variant{"random+penalty", Method::kGas, Partitioner::kRandom, /*penalty=*/true},
      Variant{"metis", Method::kGas, Partitioner::kMetis, /*penalty=*/false},
      Variant{"metis+penalty", Method::kGas, Partitioner::kMetis, /*penalty=*/true}};

  const int64_t graphs = flags.graphs.value_or(kAblationGraphs);
  const Recipe flagship = scaled_recipe(flags, graphs);
  const Dataset data = generate_cluster({.graphs = graphs});
  for (const Variant& variant : kVariants) {
    Recipe recipe = flagship;
    recipe.train.method = variant.method;
    recipe.train.partitioner = variant.partitioner;
    recipe.train.history_error = true;
    if (!variant.penalty) recipe.model.options["lipschitz"] = "0";
    run_seeds(variant.name, recipe, data, flags.seeds, Epochs::kHide, console);
  }
}

void define_cluster(CLI::App& app, Console& console) {
  const auto flags = std::make_shared<GraphSetFlags>();
  app.description("Trains the cluster-gin recipe on 10,000 generated CLUSTER graphs.");
  add_graph_set_flags(app, console, "cluster-gin.toml", *flags);
  const CLI::Option* ablation = app.add_flag(
      "--ablation",
      "Compare full-batch training (one step an epoch) with random and METIS parts, with and "
      "without the Lipschitz penalty, by default on 1,000 graphs");
  app.callback([flags, ablation, &console] {
    (ablation->as<bool>() ? run_ablation : run_flagship)(*flags, console);
  });
}

}  // namespace
}  // namespace hindsight::bench

int main(int argc, char** argv) {
  return hindsight::bench::run_program(argc, argv, "bench_cluster",
                                       hindsight::bench::define_cluster);
}
