#include <ranges>
#include <utility>

#include <fmt/ranges.h>

#include <hindsight/core/budget.h>
#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/core/reorder.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/io/source/source.h>

namespace hindsight {
namespace {

template <typename... Arrays>
int64_t total_bytes(const Arrays&... arrays) {
  return (std::ssize(std::as_bytes(std::span(arrays))) + ...);
}

GraphSource source_in_ram(const std::shared_ptr<const Dataset>& data, IdFeatures ids, Labels labels,
                          Splits splits) {
  GraphSource source{.name = data->name,
                     .num_nodes = data->num_nodes(),
                     .listed_edges = data->graph.num_edges(),
                     .weighted = data->graph.weighted(),
                     .attribute_width = data->graph.attribute_width(),
                     .directed = true,
                     .symmetric = data->graph.symmetric(),
                     .feature_width = data->features.width,
                     .id_features = std::move(ids),
                     .labels = std::move(labels),
                     .splits = std::move(splits),
                     .node_names = data->node_names,
                     .feature_bases = data->feature_bases,
                     .rowless = renumbered(data->rowless, data->user_ids),
                     .user_ids = data->user_ids};
  if (data->features.sparse()) source.feature_entries = std::ssize(data->features.values);
  source.edges = [data](const TakeEdges& take) { stream_graph(data->graph, take); };
  source.features = [data](const TakeFeatures& take) {
    stream_rows(data->features, data->num_nodes(), take);
  };
  const Features& x = data->features;
  source.held_bytes =
      total_bytes(data->graph.offsets(), data->graph.sources(), data->graph.weights(),
                  data->graph.attributes().values, x.values, x.offsets, x.columns);
  if (source.node_names) source.held_bytes += source.node_names->held_bytes();
  return source;
}

GraphSource source_taking_nodes(const std::shared_ptr<Dataset>& data) {
  return source_in_ram(data, std::exchange(data->id_features, {}), std::exchange(data->labels, {}),
                       std::exchange(data->splits, {}));
}

}  // namespace

GraphSource as_source(Dataset data, bool for_one_run) {
  validate(data);
  const auto separate = [](const std::shared_ptr<const Dataset>& graph) {
    if (!graph) return std::shared_ptr<const GraphSource>();
    return std::make_shared<const GraphSource>(
        source_in_ram(graph, graph->id_features, graph->labels, graph->splits));
  };
  const auto held = std::make_shared<Dataset>(std::move(data));
  GraphSource source = source_taking_nodes(held);
  if (for_one_run && !source.feature_entries) source.spare_rows = {held, &held->features.values};
  source.val_data = separate(held->val_data);
  source.test_data = separate(held->test_data);
  return source;
}

Source held_source(Dataset data, std::string origin) {
  const auto held = std::make_shared<Dataset>(std::move(data));
  GraphSource graph = source_taking_nodes(held);
  graph.directed = graph.symmetric = false;  // The options decide, as for any other format.
  graph.origin = std::move(origin);
  graph.stamp = fmt::format("{} edges", graph.listed_edges);
  return {.graph = std::move(graph), .held = held};
}

LoadOptions for_separate_graph(LoadOptions options, const GraphSource& training) {
  TableOptions& tables = options.tables;
  tables.edges = tables.features = tables.labels = "";
  tables.trained_columns = training.column_names;
  tables.follows_training = true;
  tables.feature_width = std::min(training.feature_width, kMostListedColumns);
  return options;
}

void require_room_for(std::string_view what, int64_t bytes, const LoadOptions& options) {
  // A budget too small for this little is left to the planner, which can tell what the run needs.
  if (!options.memory || bytes < 16 * kMiB || resident_bytes() + bytes <= *options.memory) return;
  throw InputError("memory is {}, which is too little for {}, which takes up to {}; raise --memory",
                   readable_bytes(*options.memory), what, readable_bytes(bytes));
}

void report_unused(std::string_view source, const std::vector<std::string>& names,
                   const Reporter& reporter) {
  if (names.empty()) return;
  reporter.notice(fmt::format("{}: not used: {}", source,
                              fmt::join(std::views::transform(names, printable), ", ")));
}

}  // namespace hindsight
