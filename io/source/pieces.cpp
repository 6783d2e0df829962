#include <algorithm>
#include <numeric>

#include <hindsight/io/source/pieces.h>

namespace hindsight {

NodeRange next_dense_piece(NodeId rows, int64_t width, NodeId first) {
  const int64_t count = std::clamp<int64_t>(kPieceValues / width, 1, rows - first);
  return {first, static_cast<NodeId>(first + count)};
}

NodeRange next_sparse_piece(std::span<const EdgeId> offsets, NodeId first) {
  NodeId end = first + 1;
  while (end + 1 < std::ssize(offsets) &&
         offsets[end + 1] - offsets[first] + (end - first) < kPieceValues) {
    ++end;
  }
  return {first, end};
}

std::vector<NodeId> ids_in(NodeRange range) {
  std::vector<NodeId> ids(range.size());
  std::iota(ids.begin(), ids.end(), range.begin);
  return ids;
}

TakeEdges renumbering(std::span<const NodeId> ids, const TakeEdges& take) {
  return [ids, &take, sources = std::vector<NodeId>(),
          targets = std::vector<NodeId>()](const EdgeChunk& edges) mutable {
    sources.resize(edges.sources.size());
    targets.resize(edges.targets.size());
    for (size_t i = 0; i < sources.size(); ++i) {
      sources[i] = ids[edges.sources[i]];
      targets[i] = ids[edges.targets[i]];
    }
    take({.sources = sources,
          .targets = targets,
          .weights = edges.weights,
          .attributes = edges.attributes});
  };
}

void for_each_entry_piece(
    std::span<const EdgeId> offsets, NodeId first_row,
    const std::function<void(EdgeId first, std::span<const NodeId> rows)>& visit) {
  std::vector<NodeId> rows;
  NodeId row = 0;
  for (EdgeId first = offsets.front(); first < offsets.back(); first += kPieceValues) {
    rows.resize(std::min(kPieceValues, offsets.back() - first));
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      while (offsets[row + 1] <= first + i) ++row;
      rows[i] = first_row + row;
    }
    visit(first, rows);
  }
}

void stream_graph(const Graph& graph, const TakeEdges& take) {
  const int64_t width = graph.attribute_width();
  for_each_entry_piece(graph.offsets(), 0, [&](EdgeId first, std::span<const NodeId> targets) {
    take({.sources = graph.sources().subspan(first, targets.size()),
          .targets = targets,
          .weights = graph.weighted() ? graph.weights().subspan(first, targets.size())
                                      : std::span<const float>(),
          .attributes =
              std::span(graph.attributes().values).subspan(first * width, targets.size() * width)});
  });
}

}  // namespace hindsight
