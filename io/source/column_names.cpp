#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/column_names.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/table_options.h>
#include <hindsight/io/text/words.h>

namespace hindsight {
namespace {

// The new place of each of a row's first columns.
using Places = std::vector<int32_t>;

// Empty unless the graph's columns for `key` are the trained ones in another order. They then get
// the trained names.
Places rename_as_trained(GraphSource& graph, const std::string& key, int64_t width,
                         const ColumnNames& trained) {
  if (!graph.column_names.contains(key) || !trained.contains(key) ||
      std::ssize(trained.at(key)) > width)
    return {};
  std::multimap<std::string, int32_t> vacant;
  for (const std::string& name : trained.at(key))
    vacant.emplace(text::plain_name(name), vacant.size());
  Places places;
  for (const std::string& name : graph.column_names.at(key)) {
    const auto [found, end] = vacant.equal_range(text::plain_name(name));
    if (found == end) return {};
    places.push_back(vacant.extract(found).mapped());
  }
  if (!vacant.empty() || std::ranges::is_sorted(places)) return {};
  graph.column_names[key] = trained.at(key);
  graph.stamp += fmt::format(", {} at {}", key, places);
  graph.stored.clear();
  return places;
}

template <typename T>
std::vector<T> moved_columns(std::span<const T> rows, int64_t width, const Places& places) {
  std::vector<T> moved(rows.begin(), rows.end());
  for (int64_t row = 0; row < std::ssize(rows); row += width) {
    for (int64_t column = 0; column < std::ssize(places); ++column)
      moved[row + places[column]] = rows[row + column];
  }
  return moved;
}

Features moved_columns(Features rows, const Places& places) {
  if (!rows.sparse()) rows.values = moved_columns<float>(rows.values, rows.width, places);
  for (size_t row = 1; row < rows.offsets.size(); ++row) {
    std::map<int32_t, float> entries;
    EdgeId at = rows.offsets[row - 1];
    for (EdgeId from = at; from < rows.offsets[row]; ++from) {
      const int32_t column = rows.columns[from];
      entries[column < std::ssize(places) ? places[column] : column] = rows.values[from];
    }
    for (const auto& [column, value] : entries) {
      rows.columns[at] = column;
      rows.values[at++] = value;
    }
  }
  return rows;
}

}  // namespace

void arrange_as_trained(GraphSource& graph, const ColumnNames& trained) {
  if (const Places places =
          rename_as_trained(graph, "feature-columns", graph.feature_width, trained);
      !places.empty()) {
    graph.feature_bases = moved_columns<double>(graph.feature_bases, graph.feature_width, places);
    graph.features = [raw = graph.features, places](const TakeFeatures& take) {
      raw([&](auto nodes, const Features& rows) { take(nodes, moved_columns(rows, places)); });
    };
  }
  if (const Places places =
          rename_as_trained(graph, "id-features", graph.id_features.width, trained);
      !places.empty()) {
    IdFeatures& ids = graph.id_features;
    ids.values = moved_columns<int64_t>(ids.values, ids.width, places);
  }
  if (const Places places =
          rename_as_trained(graph, "attribute-columns", graph.attribute_width, trained);
      !places.empty()) {
    graph.edges = [raw = graph.edges, places,
                   width = graph.attribute_width](const TakeEdges& take) {
      raw([&](const EdgeChunk& edges) {
        take({edges.sources, edges.targets, edges.weights,
              moved_columns(edges.attributes, width, places)});
      });
    };
  }
}

void compare_column_names(std::string_view name, const ColumnNames& found,
                          const ColumnNames& trained) {
  for (const char* key :
       {"feature-columns", "sparse-column", "id-features", "attribute-columns", "weight-column"}) {
    if (!found.contains(key) || !trained.contains(key)) continue;
    const std::vector<std::string>& own = found.at(key);
    const std::vector<std::string>& known = trained.at(key);
    const auto [first, other] =
        std::ranges::mismatch(own, known, {}, text::plain_name, text::plain_name);
    if (first == own.end() || other == known.end()) continue;
    throw InputError(
        "{} has '{}' where the training graph has '{}'; name the columns as it does, or list them "
        "in the training graph's order in --{}",
        name, printable(*first), printable(*other), key);
  }
}

}  // namespace hindsight
