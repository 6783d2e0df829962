#pragma once

#include <span>
#include <vector>

#include <hindsight/core/ids.h>
#include <hindsight/core/topology.h>

namespace hindsight {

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

}  // namespace hindsight
