#include <algorithm>
#include <numeric>
#include <utility>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/io/source/edge_changes.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/stored/importer.h>
#include <hindsight/io/stored/in_ram.h>
#include <hindsight/io/stored/stored_parts.h>

namespace hindsight {

namespace {

Features collect_dense_features(const GraphSource& source, const FeatureStream& stream) {
  const int64_t width = source.feature_width;
  Features all{.width = width, .values = std::vector<float>(source.num_nodes * width)};
  stream([&](std::span<const NodeId> nodes, const Features& rows) {
    for (int64_t row = 0; row < std::ssize(nodes); ++row) {
      std::copy_n(&rows.values[row * width], width, &all.values[nodes[row] * width]);
    }
  });
  return all;
}

Features collect_sparse_features(const GraphSource& source, const FeatureStream& stream) {
  Features all{.width = source.feature_width, .offsets = std::vector<EdgeId>(source.num_nodes + 1)};
  stream([&](std::span<const NodeId> nodes, const Features& rows) {
    for (size_t row = 0; row < nodes.size(); ++row) {
      all.offsets[nodes[row] + 1] = rows.offsets[row + 1] - rows.offsets[row];
    }
  });
  std::partial_sum(all.offsets.begin(), all.offsets.end(), all.offsets.begin());
  all.columns.resize(all.offsets.back());
  all.values.resize(all.offsets.back());
  stream([&](std::span<const NodeId> nodes, const Features& rows) {
    for (size_t row = 0; row < nodes.size(); ++row) {
      const EdgeId to = all.offsets[nodes[row]];
      const EdgeId count = rows.offsets[row + 1] - rows.offsets[row];
      std::copy_n(rows.columns.begin() + rows.offsets[row], count, all.columns.begin() + to);
      std::copy_n(rows.values.begin() + rows.offsets[row], count, all.values.begin() + to);
    }
  });
  return all;
}

// The pairs of nodes that have several edges. A pair is counted at its node with the larger id.
EdgeId count_mixed_pairs(const Graph& undirected) {
  EdgeId pairs = 0;
  for (NodeId node = 0; node < undirected.num_nodes(); ++node) {
    const std::span<const NodeId> row = undirected.neighbors(node);
    for (size_t i = 1; i < row.size() && row[i] <= node; ++i) {
      pairs += row[i] == row[i - 1] && (i == 1 || row[i] != row[i - 2]) ? 1 : 0;
    }
  }
  return pairs;
}

}  // namespace

Graph collect_edges(const GraphSource& source, const EdgeStream& edges, const Reporter& reporter) {
  Progress progress(reporter, "reading edges", 2 * source.listed_edges);
  Graph graph = build_graph(source.num_nodes, [&](const TakeEdges& take) {
    edges([&](const EdgeChunk& chunk) {
      take(chunk);
      progress.advance(std::ssize(chunk.sources));
    });
  });
  progress.finish();
  if (graph.num_edges() > 0) return graph;
  // Without edges, no chunk has told the width of the attributes.
  return {
      {graph.offsets().begin(), graph.offsets().end()}, {}, {}, {.width = source.attribute_width}};
}

Graph settle_edges(Graph graph, const std::string& name, const Reporter& reporter) {
  EdgeChanges changes{.listed = graph.num_edges(), .listed_both_ways = is_mirrored(graph)};
  graph = to_undirected(std::move(graph));
  changes.now = graph.num_edges();
  for (NodeId node = 0; node < graph.num_nodes(); ++node) {
    changes.loops += std::ssize(std::ranges::equal_range(graph.neighbors(node), node));
  }
  if (graph.attribute_width() > 0) changes.mixed_pairs = count_mixed_pairs(graph);
  report_edge_changes(name, changes, reporter);
  return graph;
}

Features collect_features(const GraphSource& source, const FeatureStream& features,
                          const Reporter& reporter) {
  if (source.feature_width == 0) return {};
  const int64_t passes = source.feature_entries ? 2 : 1;
  Progress progress(reporter, "reading features", passes * source.num_nodes);
  const auto reporting = [&](const TakeFeatures& take) {
    features([&](std::span<const NodeId> nodes, const Features& rows) {
      take(nodes, rows);
      progress.advance(std::ssize(nodes));
    });
  };
  Features all = source.feature_entries ? collect_sparse_features(source, reporting)
                                        : collect_dense_features(source, reporting);
  progress.finish();
  return all;
}

DatasetChecksum::DatasetChecksum(const GraphSource& source, RowType feature_type,
                                 const Clusters& clusters, std::span<const NodeId> order,
                                 const Graph& edges)
    : manifest_(draft_manifest(source, {.feature_type = feature_type})) {
  files_[kClustersFile].add(std::as_bytes(std::span(clusters.offsets)));
  files_[kUserIdsFile].add(std::as_bytes(order));
  files_[kEdgeOffsetsFile].add(std::as_bytes(edges.offsets()));
  files_[kEdgeSourcesFile].add(std::as_bytes(edges.sources()));
  if (edges.weighted()) files_[kEdgeWeightsFile].add(std::as_bytes(edges.weights()));
  if (edges.attribute_width() > 0)
    files_[kEdgeAttributesFile].add(std::as_bytes(std::span(edges.attributes().values)));
  const IdFeatures& ids = source.id_features;
  if (ids.width == 0) return;
  for (const NodeId node : order)
    files_[kIdFeaturesFile].add(
        std::as_bytes(std::span(ids.values).subspan(node * ids.width, ids.width)));
}

void DatasetChecksum::add(const Features& rows) {
  if (rows.sparse()) {
    files_[kFeatureOffsetsFile].add(std::as_bytes(std::span(rows.offsets)));
    files_[kFeatureColumnsFile].add(std::as_bytes(std::span(rows.columns)));
  }
  disk_io::ContentChecksum& file = files_[rows.sparse() ? kFeatureValuesFile : kDenseFeaturesFile];
  const RowType type = manifest_.facts.feature_type;
  for (std::span values(rows.values); !values.empty();) {
    const auto piece = values.first(std::min(std::ssize(values), kPieceValues));
    encoded_.resize(row_bytes(type, std::ssize(piece)));
    encode_row(type, piece, encoded_.data());
    file.add(encoded_);
    values = values.subspan(piece.size());
  }
}

std::string DatasetChecksum::finish() {
  for (auto& [name, file] : files_)
    manifest_.files[std::string(name)] = {file.bytes(), fmt::format("{:016x}", file.finish())};
  return dataset_checksum(manifest_);
}

}  // namespace hindsight
