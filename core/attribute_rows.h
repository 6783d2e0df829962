#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include <hindsight/core/graph.h>

// Several edges between one pair of nodes are sorted by their attributes and then by their weight.
// The sorts in RAM and on disk share these functions, and so agree.

namespace hindsight {

/// The number of attributes of each edge; 0 for a chunk without edges.
inline int64_t attribute_width_of(const EdgeChunk& edges) {
  return edges.sources.empty() ? 0 : std::ssize(edges.attributes) / std::ssize(edges.sources);
}

inline std::span<const float> attribute_row(std::span<const float> all, int64_t width,
                                            EdgeId edge) {
  return all.subspan(edge * width, width);
}

/// Compares two rows column by column. -0 equals 0.
std::weak_ordering compare_attributes(std::span<const float> a, std::span<const float> b);

/// Turns -0 into 0, so that it does not matter which of two equal rows is kept.
void copy_attribute_row(std::span<const float> row, float* to);

/// A hash that an edge and its reverse cancel. Its sum over a graph is 0 exactly when each edge has
/// a reverse of equal weight and attributes (but for a chance of 2^-64).
uint64_t edge_imbalance(NodeId source, NodeId target, float weight,
                        std::span<const float> attributes);

/// Whether every edge has a reverse of equal weight and attributes.
bool is_mirrored(const Graph& graph);

/// Sorts the edges into a node by source, attributes and weight.
class AttributedRowSorter {
 public:
  /// `weights` may be empty.
  void sort(std::span<NodeId> sources, std::span<float> weights, std::span<float> attributes);

 private:
  struct Entry {
    NodeId source;
    float weight;
    EdgeId place;
  };

  std::vector<Entry> entries_;
  std::vector<float> attributes_;
};

}  // namespace hindsight
