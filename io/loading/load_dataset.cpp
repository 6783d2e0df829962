#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/load.h>
#include <hindsight/io/loading/settled_source.h>
#include <hindsight/io/source/edge_changes.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/io/source/pieces.h>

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

Features collect_features(const GraphSource& source, const Reporter& reporter) {
  if (source.feature_width == 0) return {};
  const int64_t passes = source.feature_entries ? 2 : 1;
  Progress progress(reporter, "reading features", passes * source.num_nodes);
  const auto reporting = [&](const TakeFeatures& take) {
    source.features([&](std::span<const NodeId> nodes, const Features& rows) {
      take(nodes, rows);
      progress.advance(std::ssize(nodes));
    });
  };
  Features all = source.feature_entries ? collect_sparse_features(source, reporting)
                                        : collect_dense_features(source, reporting);
  progress.finish();
  return all;
}

Graph collect_edges(const GraphSource& source, const Reporter& reporter) {
  Progress progress(reporter, "reading edges", 2 * source.listed_edges);
  Graph graph = build_graph(source.num_nodes, [&](const TakeEdges& take) {
    source.edges([&](const EdgeChunk& edges) {
      take(edges);
      progress.advance(std::ssize(edges.sources));
    });
  });
  progress.finish();
  if (graph.num_edges() > 0) return graph;
  // Without edges, no chunk has told the width of the attributes.
  return {
      {graph.offsets().begin(), graph.offsets().end()}, {}, {}, {.width = source.attribute_width}};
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

Dataset read_into_ram(Source source, const SettledSource& settled, const Reporter& reporter) {
  GraphSource& graph = source.graph;
  Dataset data{.name = graph.name,
               .id_features = std::move(graph.id_features),
               .labels = std::move(graph.labels),
               .splits = std::move(graph.splits),
               .node_names = graph.node_names,
               .feature_bases = graph.feature_bases,
               .rowless = graph.rowless};
  data.graph = source.held ? std::move(source.held->graph) : collect_edges(graph, reporter);
  if (!settled.directed && !graph.directed && graph.stored.empty()) {
    data.graph = settle_edges(std::move(data.graph), data.name, reporter);
  }
  if (source.held) {
    data.features = std::move(source.held->features);
  } else {
    data.features = collect_features(graph, reporter);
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
