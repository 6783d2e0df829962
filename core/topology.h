#pragma once

#include <memory>
#include <span>
#include <vector>

#include <hindsight/core/edge_attributes.h>
#include <hindsight/core/ids.h>

namespace hindsight {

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
  /// So many of its nodes, from the `row`-th on.
  EdgeBlock slice(int64_t row, int64_t rows) const {
    const EdgeId first = offsets[row] - offsets[0];
    const EdgeId count = offsets[row + rows] - offsets[row];
    return {offsets.subspan(row, rows + 1), sources.subspan(first, count),
            weights.empty() ? weights : weights.subspan(first, count), owner};
  }
};

/// Internal. The rising `nodes` as ranges.
std::vector<NodeRange> runs_of(std::span<const NodeId> nodes);

/// A graph's edges, wherever they are kept. Loaders read a cluster at a time, from any thread.
class Topology {
 public:
  virtual ~Topology() = default;

  virtual NodeId num_nodes() const = 0;
  virtual bool weighted() const = 0;
  /// Whether every edge has a reverse of equal weight. The backward pass then needs no transpose.
  virtual bool symmetric() const = 0;
  virtual EdgeBlock incoming(NodeRange nodes) const = 0;
  /// The same for scattered nodes, which rise. Sampling asks so. By default, run by run.
  virtual EdgeBlock incoming_of(std::span<const NodeId> nodes) const;
  /// Whether `incoming` only views the edges, so that any range is as cheap as one node.
  virtual bool in_memory() const { return false; }

  virtual int64_t attribute_width() const { return 0; }
  /// A row for each edge of `incoming(nodes)`. They are apart, since few readers need them.
  virtual EdgeAttributes incoming_attributes(NodeRange /*nodes*/) const { return {}; }
};

}  // namespace hindsight
