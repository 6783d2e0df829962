#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>
#include <vector>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/core/parallel.h>

namespace hindsight {
namespace {

// Keeps its buffers from row to row.
class EdgeRowSorter {
 public:
  void sort(std::span<NodeId> sources, std::span<float> weights, std::span<float> attributes) {
    if (!attributes.empty()) {
      sort_attributed(sources, weights, attributes);
    } else if (!weights.empty()) {
      pairs_.clear();
      for (size_t i = 0; i < sources.size(); ++i) pairs_.emplace_back(sources[i], weights[i]);
      std::ranges::sort(pairs_);
      for (size_t i = 0; i < sources.size(); ++i) std::tie(sources[i], weights[i]) = pairs_[i];
    } else if (!std::ranges::is_sorted(sources)) {
      std::ranges::sort(sources);
    }
  }

 private:
  struct Entry {
    NodeId source;
    float weight;
    EdgeId place;
  };

  void sort_attributed(std::span<NodeId> sources, std::span<float> weights,
                       std::span<float> attributes) {
    if (rises_strictly(sources)) return;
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

  std::vector<std::pair<NodeId, float>> pairs_;
  std::vector<Entry> entries_;
  std::vector<float> attributes_;
};

}  // namespace

std::weak_ordering compare_attributes(std::span<const float> a, std::span<const float> b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(),
                                                std::weak_order);
}

void copy_attribute_row(std::span<const float> row, float* to) {
  std::ranges::transform(row, to, with_unsigned_zero);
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

void sort_edge_rows(std::span<const EdgeId> offsets, std::span<NodeId> sources,
                    std::span<float> weights, EdgeAttributes& attributes,
                    std::span<const NodeId> new_id) {
  const int64_t width = attributes.width;
  parallel_for_rows(offsets, 1 << 16, [&](int64_t begin, int64_t end) {
    EdgeRowSorter sorter;
    for (int64_t node = begin; node < end; ++node) {
      const EdgeId first = offsets[node];
      const EdgeId count = offsets[node + 1] - first;
      const std::span<NodeId> row = sources.subspan(first, count);
      if (!new_id.empty()) {
        for (NodeId& source : row) source = new_id[source];
      }
      sorter.sort(row, weights.empty() ? weights : weights.subspan(first, count),
                  std::span(attributes.values).subspan(first * width, count * width));
    }
  });
}

}  // namespace hindsight
