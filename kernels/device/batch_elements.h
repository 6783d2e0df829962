#pragma once

// The device kernels that cut batches and samples out of a graph. They make the arrays that
// AdjacencyBuilder and NeighborSampler make on the host, bit for bit.

#include <cstdint>

#include <hindsight/core/neighbor_draw.h>
#include <hindsight/kernels/device/anywhere.h>

namespace hindsight::device {

/// What edges carry beside their ends. Null stands for weights of 1, or for no attributes.
struct EdgeLoads {
  float* weights;
  float* attributes;
  int64_t width;

  /// Gives edge `to` what edge `from` of `given` has, or for a negative one what an added loop has.
  HINDSIGHT_ANYWHERE void copy(EdgeId to, const EdgeLoads& given, EdgeId from, float scale) const {
    if (weights != nullptr)
      weights[to] = from >= 0 && given.weights != nullptr ? scale * given.weights[from] : scale;
    for (int64_t c = 0; c < width; ++c)
      attributes[(to * width) + c] = from >= 0 ? given.attributes[(from * width) + c] : 0;
  }
};

/// Lists of in-neighbours.
struct GraphView {
  const EdgeId* offsets;
  const NodeId* sources;
  EdgeLoads loads;
  const int32_t* degrees;
  const float* inverse_roots;  ///< Null unless weights are normalised.

  HINDSIGHT_ANYWHERE float scale(int64_t source, int64_t target) const {
    return inverse_roots != nullptr ? inverse_roots[target] * inverse_roots[source] : 1;
  }
};

/// One edge of a batch of clusters, with both ends as places among the batch's nodes.
struct ListEdge {
  GraphView graph;
  bool by_place;        ///< Whether `graph` has only the batch's nodes, in the batch's order.
  const NodeId* nodes;  ///< The own nodes and then the halo. Both parts rise.
  int64_t own;
  int64_t halo;
  const EdgeId* offsets;  ///< Of the batch's rows, which count added loops.
  NodeId* sources;
  NodeId* targets;
  EdgeLoads loads;

  HINDSIGHT_ANYWHERE void operator()(EdgeId edge) const {
    const int64_t row = count_below(offsets, own + 1, edge + 1) - 1;
    const int64_t list = by_place ? row : nodes[row];
    const EdgeId given = graph.offsets[list] + (edge - offsets[row]);
    const bool added = given == graph.offsets[list + 1];
    const NodeId source = added ? nodes[row] : graph.sources[given];
    int64_t place = count_below(nodes, own, source);
    if (place == own || nodes[place] != source)
      place = own + count_below(nodes + own, halo, source);
    sources[edge] = static_cast<NodeId>(place);
    targets[edge] = static_cast<NodeId>(row);
    loads.copy(edge, graph.loads, added ? -1 : given, graph.scale(by_place ? place : source, list));
  }
};

/// Moves an edge so that those from own nodes come first in each row, in the order that they had.
struct PutInnerFirst {
  const EdgeId* offsets;
  const NodeId* targets;
  const NodeId* sources;
  EdgeLoads loads;
  const int64_t* inner_so_far;  ///< The inner edges up to each edge, itself included.
  int64_t own;
  NodeId* moved_sources;
  EdgeLoads moved_loads;

  HINDSIGHT_ANYWHERE void operator()(EdgeId edge) const {
    const EdgeId first = offsets[targets[edge]];
    const EdgeId last = offsets[targets[edge] + 1] - 1;
    const EdgeId earlier_rows = first > 0 ? inner_so_far[first - 1] : 0;
    const EdgeId to = sources[edge] < own ? first + (inner_so_far[edge] - 1 - earlier_rows)
                                          : edge + (inner_so_far[last] - inner_so_far[edge]);
    moved_sources[to] = sources[edge];
    moved_loads.copy(to, loads, edge, 1);
  }
};

/// The offset of one group, among entries that are sorted by their `groups`.
struct FindOffset {
  const NodeId* groups;
  EdgeId entries;
  EdgeId* offsets;

  HINDSIGHT_ANYWHERE void operator()(int64_t group) const {
    offsets[group] = count_below(groups, entries, group);
  }
};

/// A group's numerator, or 1, over the number of its entries. An empty group gets 1.
struct DivideBySize {
  const EdgeId* offsets;
  const float* numerators;
  float* out;

  HINDSIGHT_ANYWHERE void operator()(int64_t group) const {
    const auto size = static_cast<float>(offsets[group + 1] - offsets[group]);
    const float numerator = numerators != nullptr ? numerators[group] : 1;
    out[group] = size > 0 ? numerator / size : 1;
  }
};

/// One hop of several samples at once. There, node `v` of sample `s` is `s * num_nodes + v`.
struct Hop {
  GraphView graph;
  int64_t num_nodes;
  const int64_t* frontier;
  int64_t fanout;
  bool replace;
  bool shared;
  bool loops;

  HINDSIGHT_ANYWHERE NeighborDraw draw_at(int64_t node) const {
    return {fanout, replace, shared, loops, graph.degrees[node]};
  }
};

/// For one more element than the frontier has, so that the running sums are offsets.
struct CountDraws {
  Hop hop;
  EdgeId* counts;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    counts[i] = i > 0 ? hop.draw_at(hop.frontier[i - 1] % hop.num_nodes).edges() : 0;
  }
};

/// The edges of one node of the frontier.
struct DrawEdges {
  Hop hop;
  RandomKey draws;
  int64_t first_sample;  ///< Its number in the pass, from which its key follows.
  int64_t first_target;  ///< The nodes that were reached before the frontier.
  const EdgeId* offsets;
  int64_t* sources;
  NodeId* targets;
  EdgeLoads loads;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const GraphView& graph = hop.graph;
    const int64_t sample = hop.frontier[i] / hop.num_nodes;
    const auto node = static_cast<NodeId>(hop.frontier[i] % hop.num_nodes);
    const EdgeId list = graph.offsets[node];
    const int64_t listed = graph.offsets[node + 1] - list;
    const NeighborDraw draw = hop.draw_at(node);
    // Each pick is replaced by its source.
    draw.pick(node, graph.sources + list, listed, draws.with(first_sample + sample),
              sources + offsets[i]);
    for (EdgeId edge = offsets[i]; edge < offsets[i + 1]; ++edge) {
      const EdgeId given = sources[edge] < listed ? list + sources[edge] : -1;
      const NodeId source = given >= 0 ? graph.sources[given] : node;
      sources[edge] = (sample * hop.num_nodes) + source;
      targets[edge] = static_cast<NodeId>(first_target + i);
      loads.copy(edge, graph.loads, given, graph.scale(source, node));
      if (graph.inverse_roots != nullptr) loads.weights[edge] *= draw.boost(edge - offsets[i]);
    }
  }
};

/// The `known` nodes and then the sources of a hop's edges, after a stable sort.
struct SortedNodes {
  const int64_t* nodes;
  const int64_t* origins;  ///< Where each was before the sort.
  int64_t known;

  HINDSIGHT_ANYWHERE bool is_new(int64_t i) const {
    return origins[i] >= known && (i == 0 || nodes[i - 1] != nodes[i]);
  }
};

struct MarkNewNodes {
  SortedNodes sorted;
  int64_t* marks;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const { marks[i] = sorted.is_new(i) ? 1 : 0; }
};

/// Lists the new nodes, which follow the known ones, and tells each edge its source's place.
struct NumberSources {
  SortedNodes sorted;
  const int64_t* new_so_far;
  int64_t* new_nodes;
  NodeId* sources;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    if (sorted.origins[i] < sorted.known) return;
    if (sorted.is_new(i)) new_nodes[new_so_far[i] - 1] = sorted.nodes[i];
    const int64_t first = sorted.origins[count_below(sorted.nodes, i, sorted.nodes[i])];
    sources[sorted.origins[i] - sorted.known] =
        static_cast<NodeId>(first < sorted.known ? first : sorted.known + new_so_far[i] - 1);
  }
};

}  // namespace hindsight::device
