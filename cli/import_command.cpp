#include <hindsight/cli/commands.h>
#include <hindsight/cli/recipe_flags.h>
#include <hindsight/core/memory.h>
#include <hindsight/engine/prepare/dataset_import.h>

namespace hindsight {
namespace {

std::set<std::string> preparation_keys() {
  return {"parts",    "partitioner",        "partition-seed", "cache-partition",
          "directed", "normalize-features", "memory",         "io",
          "scratch",  "feature-dtype"};
}

std::pair<GraphSource, ImportResult> prepare(const DataInput& data, const std::string& folder,
                                             const SetKeys& set_keys, Console& console) {
  Recipe recipe;
  set_keys(recipe);
  GraphSource source = open_data(data, recipe, console);
  ImportResult result = import_dataset(source, folder, recipe.train);
  return {std::move(source), std::move(result)};
}

int64_t unlabeled_nodes(const GraphSource& source) {
  int64_t count = 0;
  for (NodeId node = 0; node < source.num_nodes; ++node)
    count += source.labels.labeled(node) ? 0 : 1;
  return count;
}

}  // namespace

std::set<std::string> import_keys() { return with_labeled_source_keys(preparation_keys()); }

void run_import(const DataInput& data, const std::string& folder, const SetKeys& set_keys,
                Console& console) {
  const auto [source, result] = prepare(data, folder, set_keys, console);
  const auto& [facts, partition, merged_edges] = result;
  console.members({{"out", folder},
                   {"nodes", facts.nodes},
                   {"edges", (facts.edges - facts.loops) / (facts.directed ? 1 : 2)},
                   {"loops", facts.loops},
                   {"merged_edges", merged_edges},
                   {"unknown_nodes", source.unknown_nodes},
                   {"unlabeled_nodes", unlabeled_nodes(source)},
                   {"classes", source.labels.num_classes},
                   {"features", facts.feature_width},
                   {"id_features", facts.id_feature_width},
                   {"edge_attributes", facts.attribute_width},
                   {"parts", partition.parts},
                   {"partitioner", facts.cut.method.empty() ? "none" : facts.cut.method},
                   {"edge_cut", partition.edge_cut},
                   {"checksum", facts.checksum},
                   {"elapsed_seconds", process_seconds()},
                   {"peak_rss_mb", peak_resident_bytes() >> 20}});
}

void add_import_command(CLI::App& app, Console& console) {
  CLI::App* command =
      add_command(app, console, "import", "Store a graph of any size in a form that opens at once");
  const CLI::Option* data = command->add_option("SOURCE", kDataHelp);
  const CLI::Option* out = command->add_option("--out", "A new folder for the dataset")
                               ->type_name("DIR")
                               ->required()
                               ->check(not_empty);
  const RecipeFlags flags(*command, import_keys());
  command->get_option("--parts")
      ->description("Clusters to cut it into now; otherwise train cuts a copy")
      ->default_str("");
  command->callback([data, out, flags, &console] {
    run_import({data->as<std::string>()}, out->as<std::string>(), flags, console);
  });
}

void add_partition_command(CLI::App& app, Console& console) {
  CLI::App* command = add_command(app, console, "partition",
                                  "Cut a graph into clusters, cache them and print their figures");
  const CLI::Option* data = command->add_option("DATA", kDataHelp);
  const RecipeFlags flags(*command, with_source_keys(preparation_keys()));
  CLI::Option* parts = command->get_option("--parts");
  parts->required()->description("Clusters to cut the graph into")->default_str("");
  command->callback([data, parts, flags, &console] {
    if (parts->results().back() == "0") throw InputError("parts must be at least 1, got 0");
    const auto [source, result] = prepare({data->as<std::string>()}, "", flags, console);
    const PartitionStats& stats = result.partition;
    console.members({{"parts", stats.parts},
                     {"partitioner", result.facts.cut.method},
                     {"edge_cut", stats.edge_cut},
                     {"cut_edges", stats.cut_edges / (result.facts.directed ? 1 : 2)},
                     {"mean_halo", stats.mean_halo},
                     {"max_halo", stats.max_halo},
                     {"halo_ratio", stats.halo_ratio},
                     {"boundary_share", stats.boundary},
                     {"min_part_nodes", stats.smallest},
                     {"max_part_nodes", stats.largest},
                     {"balance", stats.balance},
                     {"elapsed_seconds", process_seconds()},
                     {"peak_rss_mb", peak_resident_bytes() >> 20}});
  });
}

}  // namespace hindsight
