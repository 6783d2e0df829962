#include <array>
#include <utility>

#include <hindsight/cli/commands.h>
#include <hindsight/cli/provenance.h>
#include <hindsight/cli/recipe_flags.h>
#include <hindsight/core/adjacency.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/stored/stored_dataset.h>
#include <hindsight/partition/blocks.h>

namespace hindsight {
namespace {

// Of the undirected graph, where each pair is listed twice and each loop once.
struct EdgeCounts {
  EdgeId listed = 0;
  int64_t loops = 0;
  int64_t isolated = 0;
};

// The rows must be sorted. Edges that differ only in their attributes count as one.
EdgeCounts count_pairs(const Topology& undirected, const Reporter& reporter) {
  EdgeCounts counts;
  const std::array all = {NodeRange{0, undirected.num_nodes()}};
  for_each_piece(undirected, all, [&](NodeRange nodes, const EdgeBlock& edges) {
    for (NodeId node = nodes.begin; node < nodes.end; ++node) {
      const std::span<const NodeId> row = edges.neighbors(node - nodes.begin);
      int64_t distinct = 0;
      for (size_t i = 0; i < row.size(); ++i) distinct += i == 0 || row[i] != row[i - 1] ? 1 : 0;
      const int64_t own = std::ranges::binary_search(row, node) ? 1 : 0;
      counts.listed += distinct;
      counts.loops += own;
      counts.isolated += distinct == own ? 1 : 0;
    }
    reporter.progress("counting edges", nodes.end, undirected.num_nodes());
  });
  return counts;
}

EdgeCounts count_edges(const GraphSource& source, const Reporter& reporter) {
  if (!source.stored.empty() && !source.directed) {
    const StoredDataset stored(source.stored, std::make_shared<Disk>());
    const DatasetFacts& facts = stored.facts();
    if (facts.attribute_width > 0) return count_pairs(*stored.topology(), reporter);
    return {facts.edges, facts.loops, facts.isolated};
  }
  Progress progress(reporter, "reading edges", 2 * source.listed_edges);
  const EdgeStream pairs = [&](const TakeEdges& take) {
    source.edges([&](const EdgeChunk& edges) {
      take({edges.sources, edges.targets});
      progress.advance(std::ssize(edges.sources));
    });
  };
  Graph listed = build_graph(source.num_nodes, pairs);
  progress.finish();
  return count_pairs(to_undirected(std::move(listed)), reporter);
}

Json data_info(const GraphSource& data, const Reporter& reporter) {
  const auto [listed, loops, isolated] = count_edges(data, reporter);
  // Reading the features checks them, as an import has done already.
  if (data.stored.empty()) data.features([](std::span<const NodeId>, const Features&) {});
  Json info = {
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
  if (data.attribute_width > 0) info["edge_attributes"] = data.attribute_width;
  if (data.id_features.width > 0) info["id_features"] = data.id_features.width;
  return info;
}

}  // namespace

void add_info_command(CLI::App& app, Console& console) {
  CLI::App* command = add_command(app, console, "info", "Describe a dataset, or this build");
  const CLI::Option* data = command->add_option("DATA", kDataHelp);
  const RecipeFlags flags(*command, with_labeled_source_keys({}));
  command->callback([data, flags, &console] {
    Recipe recipe;
    flags(recipe);
    const bool of_data = !data->empty() || recipe.data.tables.names_files();
    console.members(of_data ? data_info(open_data({data->as<std::string>()}, recipe, console),
                                        console.reporter())
                            : build_info());
  });
}

}  // namespace hindsight
