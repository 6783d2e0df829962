#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>
#include <vector>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/error.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/core/parallel.h>

namespace hindsight {
namespace {

constexpr int64_t kEdgesPerTask = 1 << 16;

struct CsrArrays {
  std::vector<EdgeId> offsets;
  std::vector<NodeId> sources;
  std::vector<float> weights;
  EdgeAttributes attributes;

  std::span<float> attributes_of(EdgeId edge) {
    return std::span(attributes.values).subspan(edge * attributes.width, attributes.width);
  }
  Graph into_graph() {
    return {std::move(offsets), std::move(sources), std::move(weights), std::move(attributes)};
  }
};

// Whether the edges have weights, and how many attributes.
struct EdgeLoad {
  bool weighted = false;
  int64_t attribute_width = 0;
};

[[noreturn]] void refuse_changed_edges() {
  throw InputError("the edges changed while they were being read");
}

// A counting sort by target. `for_each_edge(add)` calls add(source, target, weight, attributes)
// for each edge. `load` need be known only after the first of its two passes.
template <typename ForEachEdge>
CsrArrays group_by_target(NodeId num_nodes, const EdgeLoad& load,
                          const ForEachEdge& for_each_edge) {
  CsrArrays csr{.offsets = std::vector<EdgeId>(int64_t{num_nodes} + 1)};
  for_each_edge([&](NodeId, NodeId target, float, const float*) { ++csr.offsets[target + 1]; });
  std::partial_sum(csr.offsets.begin(), csr.offsets.end(), csr.offsets.begin());
  csr.sources.resize(csr.offsets.back());
  csr.weights.resize(load.weighted ? csr.offsets.back() : 0);
  const int64_t width = csr.attributes.width = load.attribute_width;
  csr.attributes.values.resize(csr.offsets.back() * width);

  std::vector<EdgeId> next(csr.offsets.begin(), csr.offsets.end() - 1);
  const auto place = [&](NodeId source, NodeId target, float weight, const float*) {
    const EdgeId edge = next[target]++;
    if (edge == csr.offsets[target + 1]) refuse_changed_edges();
    csr.sources[edge] = source;
    if (!csr.weights.empty()) csr.weights[edge] = weight;
  };
  // Edges without attributes get a loop of their own: the shorter its body, the more cache misses
  // overlap.
  if (width == 0) {
    for_each_edge(place);
  } else {
    for_each_edge([&](NodeId source, NodeId target, float weight, const float* attributes) {
      place(source, target, weight, attributes);
      copy_attribute_row(std::span(attributes, width), csr.attributes_of(next[target] - 1).data());
    });
  }
  if (!std::equal(next.begin(), next.end(), csr.offsets.begin() + 1)) refuse_changed_edges();
  // Among repeats of an edge, the largest weight ends up last.
  sort_edge_rows(csr.offsets, csr.sources, csr.weights, csr.attributes);
  return csr;
}

void drop_repeats(CsrArrays& csr) {
  const bool attributed = csr.attributes.width > 0;
  const auto repeats_next = [&](EdgeId edge) {
    return csr.sources[edge + 1] == csr.sources[edge] &&
           (!attributed ||
            std::ranges::equal(csr.attributes_of(edge), csr.attributes_of(edge + 1)));
  };
  EdgeId kept = 0;
  EdgeId edge = 0;
  for (size_t row = 1; row < csr.offsets.size(); ++row) {
    for (const EdgeId end = csr.offsets[row]; edge < end; ++edge) {
      if (edge + 1 < end && repeats_next(edge)) continue;
      csr.sources[kept] = csr.sources[edge];
      if (!csr.weights.empty()) csr.weights[kept] = csr.weights[edge];
      if (attributed && kept < edge) {
        std::ranges::copy(csr.attributes_of(edge), csr.attributes_of(kept).begin());
      }
      ++kept;
    }
    csr.offsets[row] = kept;
  }
  csr.sources.resize(kept);
  csr.sources.shrink_to_fit();
  csr.weights.resize(csr.weights.empty() ? 0 : kept);
  csr.weights.shrink_to_fit();
  csr.attributes.values.resize(kept * csr.attributes.width);
  csr.attributes.values.shrink_to_fit();
}

enum class Keep : uint8_t { kEverything, kPairsOnly };

Graph mirrored(const Graph& graph, Keep keep) {
  const bool everything = keep == Keep::kEverything;
  const EdgeLoad load{everything && graph.weighted(), everything ? graph.attribute_width() : 0};
  const bool both_ways = everything ? is_mirrored(graph) : graph.symmetric();
  CsrArrays csr = group_by_target(graph.num_nodes(), load, [&](const auto& add) {
    for (NodeId node = 0; node < graph.num_nodes(); ++node) {
      for (EdgeId edge = graph.offsets()[node]; edge < graph.offsets()[node + 1]; ++edge) {
        const NodeId neighbor = graph.sources()[edge];
        if (neighbor == node && !everything) continue;
        const float weight = load.weighted ? graph.weights()[edge] : 1.0F;
        const float* attributes = graph.attributes().values.data() + (edge * load.attribute_width);
        add(neighbor, node, weight, attributes);
        if (!both_ways) add(node, neighbor, weight, attributes);
      }
    }
  });
  drop_repeats(csr);
  return csr.into_graph();
}

template <typename Test>
bool every_row(const Graph& graph, const Test& passes) {
  std::atomic<bool> all = true;
  parallel_for_rows(graph.offsets(), kEdgesPerTask, [&](int64_t begin, int64_t end) {
    for (auto node = static_cast<NodeId>(begin); node < end && all; ++node) {
      if (!passes(node, graph.neighbors(node))) all = false;
    }
  });
  return all;
}

// The first chunk with edges sets the width of the attributes.
void check_chunk(const EdgeChunk& chunk, bool first, EdgeLoad& load) {
  const int64_t count = std::ssize(chunk.sources);
  load.weighted = load.weighted || !chunk.weights.empty();
  if (std::ssize(chunk.targets) != count || (load.weighted && std::ssize(chunk.weights) != count)) {
    throw InputError("build_graph: got {} sources, {} targets and {} weights", count,
                     chunk.targets.size(), chunk.weights.size());
  }
  if (first) load.attribute_width = attribute_width_of(chunk);
  if (std::ssize(chunk.attributes) != count * load.attribute_width) {
    throw InputError("build_graph: got {} attribute values for {} edges with {} each",
                     chunk.attributes.size(), count, load.attribute_width);
  }
}

}  // namespace

Graph build_graph(NodeId num_nodes, const EdgeStream& edges) {
  checked_node_count(num_nodes);
  EdgeLoad load;
  bool first = true;
  const auto for_each_edge = [&](const auto& add) {
    edges([&](const EdgeChunk& chunk) {
      check_chunk(chunk, first, load);
      first = first && chunk.sources.empty();
      const auto [weighted, width] = load;
      for (int64_t i = 0; i < std::ssize(chunk.sources); ++i) {
        const NodeId source = chunk.sources[i];
        const NodeId target = chunk.targets[i];
        if (std::min(source, target) < 0 || std::max(source, target) >= num_nodes) {
          throw InputError("build_graph: an edge joins {} to {}, but ids run from 0 to {}", source,
                           target, num_nodes - 1);
        }
        add(source, target, weighted ? chunk.weights[i] : 1.0F,
            chunk.attributes.data() + (i * width));
      }
    });
  };
  return group_by_target(num_nodes, load, for_each_edge).into_graph();
}

Graph build_graph(NodeId num_nodes, const EdgeChunk& edges) {
  return build_graph(num_nodes, [&](const auto& take) { take(edges); });
}

Graph to_undirected(Graph graph) {
  const auto no_repeats = [](NodeId, std::span<const NodeId> row) { return rises_strictly(row); };
  if (is_mirrored(graph) && every_row(graph, no_repeats)) return graph;
  return mirrored(graph, Keep::kEverything);
}

Graph to_simple(const Graph& graph) { return mirrored(graph, Keep::kPairsOnly); }

bool is_simple(const Graph& graph) {
  return graph.symmetric() && every_row(graph, [](NodeId node, std::span<const NodeId> row) {
           return rises_strictly(row) && !std::ranges::binary_search(row, node);
         });
}

}  // namespace hindsight
