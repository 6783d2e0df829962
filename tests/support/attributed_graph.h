#pragma once

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {

struct AttributedEdge {
  NodeId target = 0;
  NodeId source = 0;
  std::vector<float> attributes;
  float weight = 0;  ///< 0 in a graph without weights.

  auto operator<=>(const AttributedEdge&) const = default;
};

/// The edges of `graph`, with `width` attributes each. They follow from the edge's ends and one of
/// three types, which only the last column tells; some pairs also agree with their reverse.
inline Graph with_test_attributes(const Graph& graph, int64_t width, uint64_t seed = 1) {
  if (graph.num_edges() == 0) {
    return {{graph.offsets().begin(), graph.offsets().end()}, {}, {}, {.width = width}};
  }
  Random random(RandomKey(seed).with("test attributes"));
  std::vector<NodeId> targets;
  std::vector<float> values;
  for (NodeId target = 0; target < graph.num_nodes(); ++target) {
    for (const NodeId source : graph.neighbors(target)) {
      targets.push_back(target);
      const int64_t ends = source + target + ((source + target) % 2 == 0 ? 0 : source);
      for (int64_t column = 1; column < width; ++column) {
        values.push_back(static_cast<float>(ends - column));
      }
      const auto type = static_cast<float>(random.below(3) - 1);
      values.push_back(random.below(2) == 0 ? type : -type);  // So -0 occurs too.
    }
  }
  return build_graph(graph.num_nodes(),
                     EdgeChunk{graph.sources(), targets, graph.weights(), values});
}

/// In the order in which `graph` has them, read `step` nodes at a time.
inline std::vector<AttributedEdge> attributed_edges(const Topology& graph, NodeId step = 7) {
  std::vector<AttributedEdge> edges;
  for (NodeId first = 0; first < graph.num_nodes(); first += step) {
    const NodeRange nodes{first, std::min(first + step, graph.num_nodes())};
    const EdgeBlock block = graph.incoming(nodes);
    const auto [width, values] = graph.incoming_attributes(nodes);
    if (std::ssize(values) != std::ssize(block.sources) * width) throw Error("rows are missing");
    auto row = values.begin();
    for (NodeId node = 0; node < nodes.size(); ++node) {
      for (size_t i = 0; i < block.neighbors(node).size(); ++i, row += width) {
        edges.push_back({first + node, block.neighbors(node)[i], std::vector(row, row + width),
                         graph.weighted() ? block.weights_of(node)[i] : 0});
      }
    }
  }
  return edges;
}

/// Sorted, with each node under its entry of `ids`.
inline std::vector<AttributedEdge> under_ids(std::vector<AttributedEdge> edges,
                                             std::span<const NodeId> ids) {
  for (AttributedEdge& edge : edges) {
    edge.source = ids[edge.source];
    edge.target = ids[edge.target];
  }
  std::ranges::sort(edges);
  return edges;
}

/// The plain way to what to_undirected gives.
inline std::vector<AttributedEdge> both_ways_once(const std::vector<AttributedEdge>& listed) {
  std::map<std::tuple<NodeId, NodeId, std::vector<float>>, float> largest;
  for (const auto& [target, source, attributes, weight] : listed) {
    for (float* kept :
         {&largest[{target, source, attributes}], &largest[{source, target, attributes}]}) {
      *kept = std::max(*kept, weight);
    }
  }
  std::vector<AttributedEdge> edges;
  edges.reserve(largest.size());
  for (const auto& [key, weight] : largest) {
    edges.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), weight});
  }
  return edges;
}

}  // namespace hindsight::test
