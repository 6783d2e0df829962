#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include <hindsight/core/budget.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/stored/edge_sorter.h>
#include <hindsight/io/table/sparse_features.h>

namespace hindsight::table {
namespace {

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
        throw InputError("{}: node '{}' has both {} and {} for feature {}; keep one", listed.name,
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

void add_sparse_features(const ListedFeatures& listed, const Numbering& numbering,
                         const LoadOptions& options, GraphSource& graph) {
  const int64_t count = options.tables.feature_width;
  require_range<int64_t>("feature-width", count, 0, kMostListedColumns);
  if (count > 0 && listed.width > count) {
    throw InputError(
        "{} has feature {}, but the run's features end at {}; remove such entries, or train with a "
        "higher --feature-width",
        listed.name, listed.width - 1, count - 1);
  }
  const int64_t width = std::max(count, listed.width);
  if (width == 0) return;
  graph.stamp += fmt::format(", {} features", width);
  const auto sorted =
      std::make_shared<const EdgeSpool>(sort_feature_entries(listed, numbering, options));
  graph.feature_width = width;
  graph.feature_bases = listed.bases;
  if (!listed.bases.empty()) graph.feature_bases.resize(width);
  graph.feature_entries = sorted->size();
  graph.held_bytes += sorted->held_bytes();
  graph.features = [sorted, nodes = graph.num_nodes, width](const TakeFeatures& take) {
    stream_sparse_rows(*sorted, nodes, width, take);
  };
}

}  // namespace hindsight::table
