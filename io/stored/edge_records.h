#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/ids.h>
#include <hindsight/io/stored/matrix_shape.h>

namespace hindsight {

struct PlainEdge {
  static constexpr bool kWeighted = false;

  uint32_t source;
  uint32_t target;

  uint64_t key() const { return (uint64_t{target} << 32U) | source; }
  bool operator<(const PlainEdge& other) const { return key() < other.key(); }
};

struct WeightedEdge : PlainEdge {
  static constexpr bool kWeighted = true;

  float weight;

  // The weight as an integer of the same order. Unlike floats, these tell -0 from 0, so that the
  // order of two edges never depends on how the runs were cut.
  int32_t weight_rank() const {
    const auto bits = std::bit_cast<int32_t>(weight);
    return bits < 0 ? INT32_MIN - bits - 1 : bits;
  }
  bool operator<(const WeightedEdge& other) const {
    return key() != other.key() ? key() < other.key() : weight_rank() < other.weight_rank();
  }
};

/// Is sorted in place of an edge with attributes, whose EdgeRecord then moves only once.
struct PlacedEdge : PlainEdge {
  uint32_t place;
};

/// An edge as the bytes of its ids, its weight if it has one, and its attributes.
struct EdgeRecord {
  static constexpr int64_t kIdWords = sizeof(PlainEdge) / sizeof(float);

  static int64_t words_for(const MatrixShape& shape) {
    return kIdWords + (shape.valued ? 1 : 0) + shape.attribute_width;
  }

  std::span<const float> words;
  bool weighted = false;

  PlainEdge ids() const {
    PlainEdge edge{};
    std::memcpy(&edge, words.data(), sizeof(edge));
    return edge;
  }
  float weight() const { return weighted ? words[kIdWords] : 0; }
  std::span<const float> attributes() const { return words.subspan(kIdWords + (weighted ? 1 : 0)); }

  bool operator<(const EdgeRecord& other) const {
    if (ids().key() != other.ids().key()) return ids() < other.ids();
    const std::weak_ordering order = compare_attributes(attributes(), other.attributes());
    return std::is_lt(std::is_eq(order) ? std::strong_order(weight(), other.weight()) : order);
  }
};

/// Orders the edges between each pair of nodes, which lie side by side.
template <typename Edge, typename Less>
void sort_each_pair(std::span<Edge> edges, const Less& less) {
  for (auto first = edges.begin(); first != edges.end();) {
    const auto end =
        std::find_if(first, edges.end(), [&](Edge edge) { return edge.key() != first->key(); });
    if (end - first > 1) std::sort(first, end, less);
    first = end;
  }
}

/// Sorts `edges`, whose sources and targets have so many bits, and returns them: either in place or
/// in `spare`, which is as long.
template <typename Edge>
std::span<Edge> radix_sort(std::span<Edge> edges, std::span<Edge> spare, unsigned source_bits,
                           unsigned target_bits, const std::function<void()>& pulse) {
  constexpr unsigned kMostDigitBits = 11;
  constexpr size_t kEdgesPerPulse = size_t{1} << 20;
  const unsigned key_bits = std::max(source_bits + target_bits, 1U);
  const unsigned passes = (key_bits + kMostDigitBits - 1) / kMostDigitBits;
  const unsigned digit_bits = (key_bits + passes - 1) / passes;
  const uint64_t mask = (uint64_t{1} << digit_bits) - 1;
  const auto for_each_edge = [&](const auto& visit) {
    for (size_t first = 0; first < edges.size(); first += kEdgesPerPulse) {
      for (const Edge edge : edges.subspan(first, std::min(kEdgesPerPulse, edges.size() - first))) {
        visit(edge, (uint64_t{edge.target} << source_bits) | edge.source);
      }
      pulse();
    }
  };

  for (unsigned shift = 0; shift < key_bits; shift += digit_bits) {
    std::vector<int64_t> next(mask + 1);
    for_each_edge([&](Edge, uint64_t key) { ++next[(key >> shift) & mask]; });
    std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
    for_each_edge([&](Edge edge, uint64_t key) { spare[next[(key >> shift) & mask]++] = edge; });
    std::swap(edges, spare);
  }
  return edges;
}

}  // namespace hindsight
