#include <torch/headeronly/version.h>

#include <hindsight/cli/commands.h>
#include <hindsight/cli/recipe_flags.h>
#include <hindsight/core/budget.h>
#include <hindsight/core/parallel.h>
#include <hindsight/io/stored/stored_dataset.h>
#include <hindsight/kernels/simd_level.h>
#include <hindsight/runtime/accelerator.h>

namespace hindsight {
namespace {

Json build_info() {
  const GpuSupport support = gpu_support();
  return {{"version", HINDSIGHT_VERSION},
          {"libtorch", TORCH_VERSION},
          {"simd", simd_level()},
          {"cores", available_cores()},
          {"cuda", support.built},
          {"gpus", support.gpus},
          {"io_uring", uring_available()},
          {"available_memory_mb", available_memory_bytes() >> 20},
          {"mpi", false}};
}

// Of the undirected graph, where each pair is listed twice and each loop once.
struct EdgeCounts {
  EdgeId listed = 0;
  int64_t loops = 0;
  int64_t isolated = 0;
};

EdgeCounts count_edges(const GraphSource& source) {
  if (!source.stored.empty() && !source.directed) {
    const DatasetFacts facts = StoredDataset(source.stored, std::make_shared<Disk>()).facts();
    return {facts.edges, facts.loops, facts.isolated};
  }
  const Graph graph = to_undirected(build_graph(source.num_nodes, source.edges));
  EdgeCounts counts{.listed = graph.num_edges()};
  for (NodeId node = 0; node < graph.num_nodes(); ++node) {
    const int64_t own = std::ranges::count(graph.neighbors(node), node);
    counts.loops += own;
    counts.isolated += graph.degree(node) == own ? 1 : 0;
  }
  return counts;
}

Json data_info(const GraphSource& data) {
  const auto [listed, loops, isolated] = count_edges(data);
  // Reading the features checks them, as an import has done already.
  if (data.stored.empty()) data.features([](std::span<const NodeId>, const Features&) {});
  return {
      {"nodes", data.num_nodes},
      {"edges", (listed - loops) / 2},
      {"features", data.feature_width},
      {"classes", data.labels.num_classes},
      {"loops", loops},
      {"isolated", isolated},
      {"weighted", data.weighted},
      {"multi_label", data.labels.multi_label},
      {"train_nodes", data.splits.train.size()},
      {"val_nodes", data.val_data ? data.val_data->splits.train.size() : data.splits.val.size()},
      {"test_nodes",
       data.test_data ? data.test_data->splits.train.size() : data.splits.test.size()}};
}

}  // namespace

void add_info_command(CLI::App& app, Console& console) {
  CLI::App* command = add_command(app, console, "info", "Describe a dataset, or this build");
  const CLI::Option* data = command->add_option("DATA", kDataHelp);
  const RecipeFlags flags(*command, with_labelled_source_keys({}));
  command->callback([data, flags, &console] {
    Recipe recipe;
    flags.apply(recipe);
    const bool of_data = !data->empty() || recipe.data.tables.names_files();
    console.result(of_data ? data_info(open_data(data->as<std::string>(), recipe, console))
                           : build_info());
  });
}

}  // namespace hindsight
