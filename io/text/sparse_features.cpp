#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include <hindsight/core/budget.h>
#include <hindsight/io/input_file.h>
#include <hindsight/io/stored/edge_sorter.h>
#include <hindsight/io/stored/progress.h>
#include <hindsight/io/text/sparse_features.h>
#include <hindsight/io/text/table.h>

namespace hindsight::text {
namespace {

std::optional<int32_t> parse_feature_column(std::string_view cell) {
  // Floats hold every column exactly, and pandas may have saved the columns as floats.
  const float column = parse_decimal(cell).value_or(-1);
  if (column < 0 || column >= kMostSparseColumns || column != std::floor(column)) {
    return std::nullopt;
  }
  return static_cast<int32_t>(column);
}

// By node and then by column, without repeats and zeros.
EdgeSpool sort_feature_entries(const ListedFeatures& listed, const Numbering& numbering,
                               const LoadOptions& options) {
  constexpr int64_t kSortBytes = 16 * kMiB;
  Progress progress(options.reporter, "sorting features", 2 * listed.entries.size());
  const auto sorter =
      EdgeSorter::make({numbering.size(), listed.width, listed.entries.size(), true}, kSortBytes,
                       std::make_shared<Disk>(options.disk), [&] { progress.advance(); });
  std::vector<NodeId> nodes;
  listed.entries.stream([&](const EdgeChunk& entries) {
    nodes.clear();
    for (const IdCode id : entries.targets) nodes.push_back(numbering(id));
    sorter->add({entries.sources, nodes, entries.weights});
    progress.advance(std::ssize(nodes));
  });

  EdgeSpool sorted(true, options.disk);
  std::pair<NodeId, int32_t> last(-1, -1);
  float last_value = 0;
  sorter->drain([&](const EdgeChunk& entries) {
    for (size_t i = 0; i < entries.sources.size(); ++i) {
      const std::pair place(entries.targets[i], entries.sources[i]);
      const float value = entries.weights[i];
      if (place == last && value != last_value) {
        const NodeNames* names = numbering.names().get();
        throw InputError("{}: node '{}' has both {} and {} for feature {}; keep one", listed.file,
                         names ? printable(names->name(place.first)) : std::to_string(place.first),
                         last_value, value, place.second);
      }
      if (place != last && value != 0) sorted.add(place.second, place.first, value);
      last = place;
      last_value = value;
    }
    progress.advance(std::ssize(entries.sources));
  });
  progress.finish();
  return sorted;
}

void stream_sparse_rows(const EdgeSpool& sorted, NodeId num_nodes, int64_t width,
                        const TakeFeatures& take) {
  Features piece{.width = width, .offsets = {0}};
  NodeRange rows;
  const auto end_rows_before = [&](NodeId node) {
    while (rows.end < node) {
      piece.offsets.push_back(std::ssize(piece.values));
      ++rows.end;
      if (rows.end < num_nodes && rows.size() + piece.offsets.back() < kPieceValues) continue;
      take(ids_in(rows), piece);
      piece = {.width = width, .offsets = {0}};
      rows.begin = rows.end;
    }
  };
  sorted.stream([&](const EdgeChunk& entries) {
    for (size_t i = 0; i < entries.sources.size(); ++i) {
      end_rows_before(entries.targets[i]);
      piece.columns.push_back(entries.sources[i]);
      piece.values.push_back(entries.weights[i]);
    }
  });
  end_rows_before(num_nodes);
}

}  // namespace

bool holds_triples(const Layout& layout, const TableOptions& options) {
  if (options.feature_triples) return true;
  if (layout.width() != 3 || !options.feature_columns.empty() ||
      layout.find(options.label_column) ||
      (!options.id_features.empty() && layout.find(options.id_features.front()))) {
    return false;
  }
  if (!layout.names.empty()) {
    return layout.find_usual({"feature", "featureid", "attribute", "column", "col"}) == 1 &&
           layout.find_usual({"value", "val", "count", "weight"}) == 2;
  }
  std::set<std::string_view> nodes;
  for (const Row& row : layout.sample) {
    if (!is_natural(row[1]) || is_word(row[2]) || layout.file.extension() == ".content") {
      return false;
    }
    nodes.insert(row[0]);
  }
  if (nodes.size() < layout.sample.size()) return true;
  throw InputError(
      "{}: a row may be node,feature,value or a node and two features; pass --feature-triples or "
      "--feature-columns 2:3",
      layout.file.name);
}

ListedFeatures read_feature_triples(const Layout& layout, IdDictionary& ids,
                                    const LoadOptions& options) {
  if (layout.width() != 3) {
    throw InputError("{} has {} columns, but --feature-triples calls for node,feature,value",
                     layout.file.name, layout.width());
  }
  ListedFeatures listed{.file = layout.file.name, .entries = EdgeSpool(true, options.disk)};
  Table table(layout, options.reporter);
  while (table.next()) {
    const IdCode id = table.id(0, ids);
    const std::optional<int32_t> column = parse_feature_column(table.cell(1));
    if (!column) {
      table.refuse("the feature is '{}', but must be a column's number, from 0 to {}",
                   printable(table.cell(1)), kMostSparseColumns - 1);
    }
    const std::optional<float> value = table.number(2);
    if (!value) {
      table.refuse("node '{}' has '{}' for feature {}; replace it with a finite number",
                   printable(table.cell(0)), printable(table.cell(2)), *column);
    }
    listed.nodes.insert(id);
    listed.entries.add(*column, id, *value);
    listed.width = std::max<int64_t>(listed.width, *column + 1);
  }
  table.warn_of_doubtful_comments(options.reporter);
  return listed;
}

void add_sparse_features(const ListedFeatures& listed, const Numbering& numbering,
                         const LoadOptions& options, GraphSource& graph) {
  if (listed.width == 0) return;
  const auto sorted =
      std::make_shared<const EdgeSpool>(sort_feature_entries(listed, numbering, options));
  graph.feature_width = listed.width;
  graph.feature_entries = sorted->size();
  graph.held_bytes += sorted->held_bytes();
  graph.features = [sorted, nodes = graph.num_nodes,
                    width = listed.width](const TakeFeatures& take) {
    stream_sparse_rows(*sorted, nodes, width, take);
  };
}

}  // namespace hindsight::text
