#include <algorithm>
#include <numeric>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/core/parallel.h>

namespace hindsight {
namespace {

constexpr NodeId kNodesPerPiece = 1024;

}  // namespace

void for_each_piece(const Topology& graph, std::span<const NodeRange> ranges,
                    const std::function<void(NodeRange nodes, EdgeBlock edges)>& visit) {
  NodeRange window;
  EdgeBlock edges;
  for (auto range = ranges.begin(); range != ranges.end(); ++range) {
    for (NodeRange nodes{range->begin, range->begin}; nodes.end < range->end;) {
      nodes.begin = nodes.end;
      if (!window.contains(nodes.begin)) {
        const int64_t limit = int64_t{nodes.begin} + kNodesPerPiece;
        const auto beyond =
            std::ranges::lower_bound(range, ranges.end(), limit, {}, &NodeRange::begin);
        window = {nodes.begin,
                  static_cast<NodeId>(std::min<int64_t>(std::prev(beyond)->end, limit))};
        edges = graph.incoming(window);
      }
      nodes.end = std::min(range->end, window.end);
      visit(nodes, edges.slice(nodes.begin - window.begin, nodes.size()));
    }
  }
}

NodeSet with_neighbors(const Topology& graph, std::span<const NodeId> nodes) {
  NodeSet all(graph.num_nodes());
  for (const NodeId node : nodes) all.insert(node);
  for_each_piece(graph, runs_of(nodes), [&](NodeRange, const EdgeBlock& edges) {
    for (const NodeId source : edges.sources) all.insert(source);
  });
  return all;
}

BatchNodes batch_of(const Topology& graph, std::span<const NodeId> own) {
  NodeSet halo = with_neighbors(graph, own);
  for (const NodeId node : own) halo.erase(node);
  return {.ranges = runs_of(own), .own = {own.begin(), own.end()}, .halo = halo.members()};
}

// Consecutive own nodes: the unit of parallel work.
struct AdjacencyBuilder::Piece {
  NodeRange nodes;
  int64_t first_row = 0;
  EdgeBlock edges;
};

AdjacencyBuilder::AdjacencyBuilder(std::shared_ptr<const Topology> graph, const EdgeRules& rules,
                                   std::shared_ptr<const Degrees> degrees)
    : graph_(std::move(graph)),
      rules_(rules),
      degrees_(degrees ? std::move(degrees)
                       : std::make_shared<const Degrees>(measure_degrees(*graph_, rules))),
      place_(graph_->num_nodes()) {}

bool AdjacencyBuilder::gains_loop(const EdgeBlock& edges, int64_t row, NodeId node) const {
  return rules_.self_loops && std::ranges::count(edges.neighbors(row), node) == 0;
}

Adjacency AdjacencyBuilder::build(const BatchNodes& batch) {
  NodeId next_place = 0;
  for (const NodeId node : batch.own) place_[node] = next_place++;
  for (const NodeId node : batch.halo) place_[node] = next_place++;

  std::vector<Piece> pieces;
  for_each_piece(*graph_, batch.ranges, [&](NodeRange nodes, EdgeBlock edges) {
    pieces.push_back({nodes, place_[nodes.begin], std::move(edges)});
  });
  const int64_t rows = std::ssize(batch.own);
  const int64_t grain = kNodesPerPiece * std::ssize(pieces) / std::max<int64_t>(rows, 1);
  const auto in_parallel = [&](const auto& body) {
    parallel_for(std::ssize(pieces), grain, [&](int64_t begin, int64_t end) {
      std::for_each(pieces.begin() + begin, pieces.begin() + end, body);
    });
  };

  Adjacency adjacency{
      .inner = Csr{.num_columns = rows, .offsets = std::vector<EdgeId>(rows + 1)},
      .outer = Csr{.num_columns = std::ssize(batch.halo), .offsets = std::vector<EdgeId>(rows + 1)},
      // A true transpose puts repeats side by side, which the gradient of a maximum relies on.
      .symmetric = graph_->symmetric() && degrees_->distinct,
      .distinct = degrees_->distinct,
      .mean_log_degree = degrees_->mean_log};
  in_parallel([&](const Piece& piece) { count_edges(piece, adjacency); });
  const bool weighted = rules_.normalize || graph_->weighted();
  for (Csr* block : {&adjacency.inner, &adjacency.outer}) {
    std::partial_sum(block->offsets.begin(), block->offsets.end(), block->offsets.begin());
    block->columns.resize(block->num_entries());
    block->values.resize(weighted ? block->num_entries() : 0);
  }
  EdgeAttributes& attributes = adjacency.attributes;
  attributes.width = rules_.attributes ? graph_->attribute_width() : 0;
  attributes.values.resize(attributes.width *
                           (adjacency.inner.num_entries() + adjacency.outer.num_entries()));
  in_parallel([&](const Piece& piece) {
    copy_edges(piece, adjacency);
    if (attributes.width > 0) copy_attributes(piece, adjacency);
    if (weighted) weigh_edges(piece, adjacency);
  });
  return adjacency;
}

void AdjacencyBuilder::count_edges(const Piece& piece, Adjacency& adjacency) const {
  const auto num_own = static_cast<NodeId>(adjacency.inner.num_columns);
  const NodeId* place = place_.data();
  for (NodeId row = 0; row < piece.nodes.size(); ++row) {
    const auto sources = piece.edges.neighbors(row);
    const EdgeId inside =
        std::ranges::count_if(sources, [&](NodeId s) { return place[s] < num_own; });
    const int loop = gains_loop(piece.edges, row, piece.nodes.begin + row) ? 1 : 0;
    adjacency.inner.offsets[piece.first_row + row + 1] = inside + loop;
    adjacency.outer.offsets[piece.first_row + row + 1] = std::ssize(sources) - inside;
  }
}

void AdjacencyBuilder::copy_edges(const Piece& piece, Adjacency& adjacency) const {
  const auto num_own = static_cast<NodeId>(adjacency.inner.num_columns);
  const NodeId* place = place_.data();
  NodeId* inner = adjacency.inner.columns.data() + adjacency.inner.offsets[piece.first_row];
  NodeId* outer = adjacency.outer.columns.data() + adjacency.outer.offsets[piece.first_row];
  for (NodeId row = 0; row < piece.nodes.size(); ++row) {
    for (const NodeId source : piece.edges.neighbors(row)) {
      const NodeId column = place[source];
      if (column < num_own) {
        *inner++ = column;
      } else {
        *outer++ = column - num_own;
      }
    }
    const NodeId node = piece.nodes.begin + row;
    if (gains_loop(piece.edges, row, node)) *inner++ = place[node];
  }
}

void AdjacencyBuilder::copy_attributes(const Piece& piece, Adjacency& adjacency) const {
  const EdgeAttributes given = graph_->incoming_attributes(piece.nodes);
  const float* from = given.values.data();
  float* all = adjacency.attributes.values.data();
  for (NodeId row = 0; row < piece.nodes.size(); ++row) {
    const int64_t own = piece.first_row + row;
    EdgeId inner = adjacency.inner.offsets[own] + adjacency.outer.offsets[own];
    EdgeId outer = inner + adjacency.inner.row_size(own);
    for (const NodeId source : piece.edges.neighbors(row)) {
      EdgeId& next = place_[source] < adjacency.inner.num_columns ? inner : outer;
      std::copy_n(from, given.width, all + (next++ * given.width));
      from += given.width;
    }
  }
}

void AdjacencyBuilder::weigh_edges(const Piece& piece, Adjacency& adjacency) const {
  float* inner = adjacency.inner.values.data() + adjacency.inner.offsets[piece.first_row];
  float* outer = adjacency.outer.values.data() + adjacency.outer.offsets[piece.first_row];
  for (NodeId row = 0; row < piece.nodes.size(); ++row) {
    const NodeId node = piece.nodes.begin + row;
    const auto scale = [&](NodeId source) { return degrees_->scale(source, node); };
    const auto sources = piece.edges.neighbors(row);
    const auto weights = piece.edges.weights_of(row);
    for (size_t i = 0; i < sources.size(); ++i) {
      float*& next = place_[sources[i]] < adjacency.inner.num_columns ? inner : outer;
      *next++ = scale(sources[i]) * (weights.empty() ? 1.0F : weights[i]);
    }
    if (gains_loop(piece.edges, row, node)) *inner++ = scale(node);
  }
}

}  // namespace hindsight
