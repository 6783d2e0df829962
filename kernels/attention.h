#pragma once

#include <hindsight/core/random.h>
#include <hindsight/kernels/embeddings.h>
#include <hindsight/kernels/subgraph.h>

namespace hindsight {

struct AttentionOptions {
  double negative_slope = 0.2;
  double dropout = 0;  ///< Of the softmax, as dropout() with `key` on its row per edge.
  RandomKey key{0};
};

/// GAT's aggregation. A row of `x` holds the heads one after another, and the two vectors have a
/// row per head. An edge's score is `leaky_relu(att_source . x[source] + att_target . x[target])`.
/// Each own node gets its in-neighbours' rows, weighted by the softmax of those scores; zero if it
/// has none. Neither pass makes more per edge than a few numbers for each head.
at::Tensor attend(const Embeddings& x, const at::Tensor& att_source, const at::Tensor& att_target,
                  const Subgraph& graph, const AttentionOptions& options = {});

}  // namespace hindsight
