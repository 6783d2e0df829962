#pragma once

// Making a batch's Subgraph on an accelerator. None of it reads anything back.

#include <vector>

#include <hindsight/kernels/device/subgraph_arrays.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight::device {

/// The in-neighbours of a graph's nodes, and what else its batches need of them.
struct GraphArrays {
  at::Tensor offsets;
  at::Tensor sources;
  at::Tensor weights;        ///< Undefined if there are none.
  at::Tensor attributes;     ///< Undefined unless batches get them.
  at::Tensor degrees;        ///< int32, with added loops.
  at::Tensor inverse_roots;  ///< Undefined unless weights are normalised.
  at::Tensor user_ids;       ///< Undefined if the nodes have the user's numbers.
  /// Whether it has only one batch's nodes, in that batch's order, and lists only for the own ones.
  /// The sources are still the whole graph's nodes.
  bool by_place = false;

  GraphView view() const;
  /// Room for `count` edges that are taken from this graph, without their offsets.
  SubgraphArrays room_for(int64_t count) const;
  /// Gives `batch`, which has the nodes `ids`, their degrees and the user's ids.
  void describe_nodes(const at::Tensor& ids, SubgraphArrays& batch) const;

  std::vector<at::Tensor*> tensors() {
    return {&offsets, &sources, &weights, &attributes, &degrees, &inverse_roots, &user_ids};
  }
};

/// What the host knows of a batch of clusters without reading an edge.
struct BatchOutline {
  at::Tensor nodes;    ///< int32: the own nodes and then the halo. Both parts rise.
  at::Tensor offsets;  ///< Of the own nodes' edges, added loops included.
  int64_t edges = 0;
  int64_t longest = 0;  ///< The most edges of one node.
};

/// What AdjacencyBuilder makes of the same nodes.
Subgraph cut_batch(const GraphArrays& graph, const BatchOutline& batch, SubgraphTraits traits);

/// A Sample on an accelerator.
struct SampleArrays {
  SubgraphArrays all;  ///< A row for each node that is not in the last hop, in the order drawn.
  at::Tensor nodes;
  std::vector<int64_t> reached;       ///< How many nodes lie within 0 hops, within 1, and so on.
  std::vector<int64_t> edges_within;  ///< The edges into those, but for the last count.
};

/// What NeighborSampler::edges_within makes, from the first layer to the last.
std::vector<Subgraph> cut_layers(SampleArrays sample, bool scales_sums, SubgraphTraits traits);

}  // namespace hindsight::device
