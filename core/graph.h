#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <hindsight/core/ids.h>

namespace hindsight {

/// A row of numbers per edge, such as its features or its type. A width of 0 means none.
struct EdgeAttributes {
  int64_t width = 0;
  std::vector<float> values;
};

/// The incoming edges of a range of nodes, in CSR form. `offsets` need not start at zero:
/// `sources[0]` is edge `offsets[0]`.
struct EdgeBlock {
  std::span<const EdgeId> offsets;
  std::span<const NodeId> sources;
  std::span<const float> weights;     ///< Empty if the graph has none.
  std::shared_ptr<const void> owner;  ///< Keeps the spans alive, where the topology does not.

  /// The in-neighbours of the block's `row`-th node.
  std::span<const NodeId> neighbors(int64_t row) const {
    return sources.subspan(offsets[row] - offsets[0], offsets[row + 1] - offsets[row]);
  }
  std::span<const float> weights_of(int64_t row) const {
    if (weights.empty()) return {};
    return weights.subspan(offsets[row] - offsets[0], offsets[row + 1] - offsets[row]);
  }
  /// The edges of `rows` of the block's nodes, from the `row`-th on.
  EdgeBlock slice(int64_t row, int64_t rows) const {
    const EdgeId first = offsets[row] - offsets[0];
    const EdgeId count = offsets[row + rows] - offsets[row];
    return {offsets.subspan(row, rows + 1), sources.subspan(first, count),
            weights.empty() ? weights : weights.subspan(first, count), owner};
  }
};

/// A graph's edges, wherever they are kept. Loaders read a cluster at a time, from any thread.
class Topology {
 public:
  virtual ~Topology() = default;

  virtual NodeId num_nodes() const = 0;
  virtual bool weighted() const = 0;
  /// Whether every edge has a reverse of equal weight. The backward pass then needs no transpose.
  virtual bool symmetric() const = 0;
  virtual EdgeBlock incoming(NodeRange nodes) const = 0;
  /// The edges into scattered, rising `nodes`, as sampling needs them. By default it calls
  /// `incoming` for each run of consecutive nodes.
  virtual EdgeBlock incoming_of(std::span<const NodeId> nodes) const;
  /// Whether `incoming` only views the edges, so that any range is as cheap as one node.
  virtual bool in_memory() const { return false; }

  virtual int64_t attribute_width() const { return 0; }
  /// A row for each edge of `incoming(nodes)`. EdgeBlock leaves them out, since few readers need
  /// them.
  virtual EdgeAttributes incoming_attributes(NodeRange /*nodes*/) const { return {}; }
};

/// An immutable graph in RAM, in CSR form: row `v` lists the sources of the edges into `v`.
/// Loops and repeated edges are allowed, and rows need not be sorted.
class Graph final : public Topology {
 public:
  Graph() = default;
  /// `weights` and `attributes` are empty, or have an entry and a row for each of `sources`. Throws
  /// InputError if the arrays disagree.
  Graph(std::vector<EdgeId> offsets, std::vector<NodeId> sources, std::vector<float> weights = {},
        EdgeAttributes attributes = {});

  NodeId num_nodes() const override { return static_cast<NodeId>(std::ssize(offsets_) - 1); }
  bool weighted() const override { return !weights_.empty(); }
  bool symmetric() const override { return symmetric_; }
  EdgeBlock incoming(NodeRange nodes) const override;
  bool in_memory() const override { return true; }
  int64_t attribute_width() const override { return attributes_.width; }
  EdgeAttributes incoming_attributes(NodeRange nodes) const override;

  /// Directed edges: an undirected one counts twice, a loop once.
  EdgeId num_edges() const { return std::ssize(sources_); }
  EdgeId degree(NodeId node) const { return offsets_[node + 1] - offsets_[node]; }
  std::span<const NodeId> neighbors(NodeId node) const {
    return std::span(sources_).subspan(offsets_[node], degree(node));
  }

  std::span<const EdgeId> offsets() const { return offsets_; }
  std::span<const NodeId> sources() const { return sources_; }
  std::span<const float> weights() const { return weights_; }
  const EdgeAttributes& attributes() const { return attributes_; }

 private:
  std::vector<EdgeId> offsets_{0};
  std::vector<NodeId> sources_;
  std::vector<float> weights_;
  EdgeAttributes attributes_;
  bool symmetric_ = true;
};

/// Some edges of a graph. `weights` is empty in every chunk or in none, and so is `attributes`.
struct EdgeChunk {
  std::span<const NodeId> sources;
  std::span<const NodeId> targets;
  std::span<const float> weights;
  std::span<const float> attributes;  ///< A row per edge, of one width in all chunks.
};

/// Hands every edge to its argument, a chunk at a time. It is run twice, and must give the same
/// edges both times; so a reader never holds the edge list.
using EdgeStream = std::function<void(const std::function<void(const EdgeChunk&)>&)>;

/// The graph of exactly these edges, loops and repeats included, with each row sorted by source,
/// then by attributes, then by weight.
Graph build_graph(NodeId num_nodes, const EdgeStream& edges);
Graph build_graph(NodeId num_nodes, const EdgeChunk& edges);

/// Every edge once in each direction, with sorted rows. Loops stay, once. Where a pair of nodes is
/// listed more than once, in either direction, with equal attributes, its largest weight holds.
Graph to_undirected(Graph graph);

/// The undirected graph with no loops, repeats, weights or attributes.
Graph to_simple(const Graph& graph);

/// Whether `graph` is symmetric with sorted rows, no loops and at most one edge from a node to
/// another. It may have weights and attributes.
bool is_simple(const Graph& graph);

}  // namespace hindsight
