#include <array>
#include <utility>

#include <hindsight/cli/commands.h>
#include <hindsight/io/generators.h>
#include <hindsight/io/load.h>

namespace hindsight {
namespace {

// Returns the command for one kind of graph, and the options to bind its flags to.
template <typename Options>
std::pair<CLI::App*, Options*> add_generator(CLI::App& parent, Console& console,
                                             const std::string& name,
                                             const std::string& description,
                                             Dataset (*generate)(const Options&)) {
  CLI::App* command = add_command(parent, console, name, description);
  command->option_defaults()->always_capture_default();
  const auto options = std::make_shared<Options>();
  const CLI::Option* out =
      command->add_option("--out", "A new folder for the .npy files")->type_name("DIR")->required();
  command->add_option("--seed", options->seed, "Seed of the graph")
      ->check(CLI::NonNegativeNumber.description(""));
  command->callback([=, &console] {
    const Dataset data = generate(*options);
    const auto folder = out->as<std::string>();
    save_npy_folder(data, folder);
    console.members({{"out", folder},
                     {"nodes", data.num_nodes()},
                     {"edges", data.graph.num_edges() / 2},
                     {"features", data.features.width},
                     {"classes", data.labels.num_classes}});
  });
  return {command, options.get()};
}

}  // namespace

void add_generate_command(CLI::App& app, Console& console) {
  CLI::App* generate = add_command(app, console, "generate", "Write a benchmark graph");
  generate->require_subcommand(1);

  const std::array sets{
      add_generator(*generate, console, "cluster", "The CLUSTER benchmark", generate_cluster),
      add_generator(*generate, console, "pattern", "The PATTERN benchmark", generate_pattern)};
  for (const auto& [command, options] : sets) {
    command->add_option("--graphs", options->graphs, "Training graphs");
  }

  const auto [sbm, options] = add_generator(
      *generate, console, "sbm", "A degree-corrected stochastic block model", generate_sbm);
  sbm->add_option("--nodes", options->nodes, "Nodes");
  sbm->add_option("--blocks", options->blocks, "Blocks; 0 for one per 400 nodes");
  sbm->add_option("--degree", options->degree, "Mean degree");
  sbm->add_option("--cut", options->cut, "Share of edges between blocks");
  sbm->add_option("--tail", options->tail, "Pareto exponent of the degrees; 0 for equal ones");
  sbm->add_option("--features", options->features, "Feature columns");
  sbm->add_option("--classes", options->classes, "Classes");
  sbm->add_option("--signal", options->signal, "Spread of the classes' feature centres");
  sbm->add_option("--label-noise", options->label_noise, "Share of nodes with a random class");
}

}  // namespace hindsight
