#pragma once

#include <memory>

#include <hindsight/core/batching.h>
#include <hindsight/engine/graph/clustered_graph.h>
#include <hindsight/engine/graph/layer_state.h>
#include <hindsight/kernels/embeddings.h>
#include <hindsight/kernels/subgraph.h>

namespace hindsight {

struct BatchTransit;

/// A few clusters, or a sample around some seed nodes, ready for one forward and backward pass.
struct Batch {
  /// In a sample, that of the current layer: `push_and_pull` moves on to the next one's, whose own
  /// nodes are a prefix of these. The last layer's are the seeds.
  Subgraph graph;
  Embeddings x;  ///< The true features of own and halo nodes, and then their learned vectors.
  LayerState state;
  /// The own rows that are training nodes, and their labels: classes as int64, or for multi-label
  /// data a float 0 or 1 per class.
  at::Tensor train_rows;
  at::Tensor train_labels;

  /// The graph that it was cut from, and its clusters or seeds in that graph's numbering.
  std::shared_ptr<const ClusteredGraph> source;
  std::shared_ptr<const BatchNodes> nodes;
  std::shared_ptr<BatchTransit> transit;  ///< Opaque. Loaders set it.

  /// Only across ranks, where one with nothing to compute still serves the others.
  bool empty() const { return nodes->own.empty(); }
  int64_t num_train() const { return train_rows.size(0); }
};

}  // namespace hindsight
