#include <utility>

#include <fmt/format.h>

#include <hindsight/io/source/source.h>

namespace hindsight {

Source held_source(Dataset data, std::string origin) {
  GraphSource graph{.name = data.name,
                    .num_nodes = data.num_nodes(),
                    .listed_edges = data.graph.num_edges(),
                    .weighted = data.graph.weighted(),
                    .attribute_width = data.graph.attribute_width(),
                    .feature_width = data.features.width,
                    .id_features = std::exchange(data.id_features, {}),
                    .labels = std::exchange(data.labels, {}),
                    .splits = std::exchange(data.splits, {}),
                    .origin = std::move(origin),
                    .stamp = fmt::format("{} edges", data.graph.num_edges())};
  if (data.features.sparse()) graph.feature_entries = std::ssize(data.features.values);
  return {.graph = std::move(graph), .held = std::move(data)};
}

}  // namespace hindsight
