#include <memory>
#include <utility>

#include <hindsight/core/graph.h>
#include <hindsight/io/load.h>
#include <hindsight/io/loading/settled_source.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/io/stored/in_ram.h>

namespace hindsight {
namespace {

Dataset read_into_ram(Source source, const SettledSource& settled, const Reporter& reporter) {
  GraphSource& graph = source.graph;
  Dataset data{.name = graph.name,
               .id_features = std::move(graph.id_features),
               .labels = std::move(graph.labels),
               .splits = std::move(graph.splits),
               .node_names = graph.node_names,
               .feature_bases = graph.feature_bases,
               .rowless = graph.rowless};
  data.graph =
      source.held ? std::move(source.held->graph) : collect_edges(graph, graph.edges, reporter);
  if (!settled.directed && !graph.directed && graph.stored.empty()) {
    data.graph = settle_edges(std::move(data.graph), data.name, reporter);
  }
  if (source.held) {
    data.features = std::move(source.held->features);
  } else {
    data.features = collect_features(graph, graph.features, reporter);
    source.files.require_unchanged();
  }
  if (graph.stored.empty()) data.features = in_faster_form(std::move(data.features));
  if (settled.normalized && !graph.normalized) normalize_rows(data.features);
  return data;
}

}  // namespace

Dataset load_dataset(const std::string& source, const LoadOptions& options) {
  SettledSource settled = settle_source(std::bind_front(read_source, source), options);
  const auto read = [&](Source& graph) {
    return read_into_ram(std::move(graph), settled, options.reporter);
  };
  Dataset data = read(settled.training);
  if (settled.val) data.val_data = std::make_shared<const Dataset>(read(*settled.val));
  if (settled.test) data.test_data = std::make_shared<const Dataset>(read(*settled.test));
  validate(data);
  return data;
}

}  // namespace hindsight
