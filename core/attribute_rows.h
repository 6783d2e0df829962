#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <span>

#include <hindsight/core/graph.h>
#include <hindsight/core/random.h>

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

inline float with_unsigned_zero(float value) { return value == 0 ? 0.0F : value; }

/// Compares two rows column by column. -0 equals 0.
std::weak_ordering compare_attributes(std::span<const float> a, std::span<const float> b);

/// Turns -0 into 0, so that it does not matter which of two equal rows is kept.
void copy_attribute_row(std::span<const float> row, float* to);

/// A hash that an edge and its reverse cancel. Its sum over a graph is 0 exactly when each edge has
/// a reverse of equal weight and attributes (but for a chance of 2^-64).
inline uint64_t edge_imbalance(NodeId source, NodeId target, float weight,
                               std::span<const float> attributes) {
  uint64_t load = std::bit_cast<uint32_t>(weight);
  for (const float value : attributes) {
    load = scramble(load) + std::bit_cast<uint32_t>(with_unsigned_zero(value));
  }
  const auto hash = [&](uint64_t from, uint64_t to) {
    return scramble(scramble((from << 32U) | to) + load);
  };
  return hash(source, target) - hash(target, source);
}

/// Whether every edge has a reverse of equal weight and attributes.
bool is_mirrored(const Graph& graph);

/// Sorts each row of a graph's arrays by source, attributes and weight. `weights` may be empty.
/// With `new_id`, the sources are renumbered first, in the same pass.
void sort_edge_rows(std::span<const EdgeId> offsets, std::span<NodeId> sources,
                    std::span<float> weights, EdgeAttributes& attributes,
                    std::span<const NodeId> new_id = {});

}  // namespace hindsight
