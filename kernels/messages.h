#pragma once

#include <hindsight/kernels/aggregate.h>

namespace hindsight {

// For layers that compute a message per edge. Such tensors have a row per edge, in the order of
// Subgraph::sources(). All of these are differentiable, and repeat their results on any device.

/// For each edge, its source's row.
at::Tensor gather_sources(const Embeddings& x, const Subgraph& graph);

/// For each edge, its target's row. `own_rows` has one per own node.
at::Tensor gather_targets(const at::Tensor& own_rows, const Subgraph& graph);

/// For each own node, the sum, mean or elementwise extreme of the messages on the edges into it;
/// zero if it has none. An extreme's gradient goes to the first message that attains it.
at::Tensor scatter(const at::Tensor& messages, const Subgraph& graph, Reduce reduce = Reduce::kSum);

/// A softmax over the edges into each own node. `scores` has a column per head.
at::Tensor edge_softmax(const at::Tensor& scores, const Subgraph& graph);

}  // namespace hindsight
