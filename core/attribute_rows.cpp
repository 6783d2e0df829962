#include <algorithm>
#include <atomic>
#include <bit>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/random.h>

namespace hindsight {
namespace {

float with_unsigned_zero(float value) { return value == 0 ? 0.0F : value; }

}  // namespace

std::weak_ordering compare_attributes(std::span<const float> a, std::span<const float> b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(),
                                                std::weak_order);
}

void copy_attribute_row(std::span<const float> row, float* to) {
  std::ranges::transform(row, to, with_unsigned_zero);
}

uint64_t edge_imbalance(NodeId source, NodeId target, float weight,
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

bool is_mirrored(const Graph& graph) {
  const int64_t width = graph.attribute_width();
  if (width == 0 || !graph.symmetric()) return graph.symmetric();
  std::atomic<uint64_t> imbalance = 0;
  parallel_for_rows(graph.offsets(), 1 << 16, [&](int64_t begin, int64_t end) {
    uint64_t sum = 0;
    for (auto node = static_cast<NodeId>(begin); node < end; ++node) {
      for (EdgeId edge = graph.offsets()[node]; edge < graph.offsets()[node + 1]; ++edge) {
        sum += edge_imbalance(graph.sources()[edge], node,
                              graph.weighted() ? graph.weights()[edge] : 0,
                              attribute_row(graph.attributes().values, width, edge));
      }
    }
    imbalance += sum;
  });
  return imbalance == 0;
}

void AttributedRowSorter::sort(std::span<NodeId> sources, std::span<float> weights,
                               std::span<float> attributes) {
  if (std::ranges::adjacent_find(sources, std::greater_equal()) == sources.end()) return;
  const int64_t width = std::ssize(attributes) / std::ssize(sources);
  attributes_.assign(attributes.begin(), attributes.end());
  entries_.clear();
  for (EdgeId edge = 0; edge < std::ssize(sources); ++edge) {
    entries_.push_back({sources[edge], weights.empty() ? 0 : weights[edge], edge});
  }
  const auto row = [&](const Entry& entry) {
    return attribute_row(attributes_, width, entry.place);
  };
  std::ranges::sort(entries_, [&](const Entry& a, const Entry& b) {
    if (a.source != b.source) return a.source < b.source;
    const std::weak_ordering order = compare_attributes(row(a), row(b));
    return std::is_lt(std::is_eq(order) ? std::strong_order(a.weight, b.weight) : order);
  });
  for (EdgeId edge = 0; edge < std::ssize(sources); ++edge) {
    sources[edge] = entries_[edge].source;
    if (!weights.empty()) weights[edge] = entries_[edge].weight;
    std::ranges::copy(row(entries_[edge]), &attributes[edge * width]);
  }
}

}  // namespace hindsight
