#pragma once

#include <cstdint>

#include <hindsight/core/random.h>
#include <hindsight/kernels/embeddings.h>
#include <hindsight/kernels/subgraph.h>

namespace hindsight {

enum class Reduce : uint8_t { kSum, kMean, kMax, kMin };

struct AggregateOptions {
  Reduce reduce = Reduce::kSum;  ///< A mean divides by the number of edges, weighted or not.
  bool weighted = false;  ///< Multiplies each neighbour by its edge's weight; not for kMax or kMin.
  /// Optional, with one element, and learnable: adds this multiple of each node's own row.
  at::Tensor self_weight;
};

/// For each own node, the sum, mean or elementwise extreme of its in-neighbours' rows; zero if it
/// has none. An extreme's gradient goes to the first neighbour that attains it. Differentiable in
/// both parts of `x`, but a part's gradient is computed only if it is needed. In a sample, a sum is
/// multiplied by neighbours over drawn, so that it agrees with inference on the whole graph.
at::Tensor aggregate(const Embeddings& x, const Subgraph& graph,
                     const AggregateOptions& options = {});

/// `(1 - alpha) * weighted sum of the in-neighbours + alpha * first`, in one pass: a step of
/// personalised PageRank. `first` has a row per own node, and `alpha` is from 0 to 1.
at::Tensor propagate(const Embeddings& x, const at::Tensor& first, const Subgraph& graph,
                     double alpha);

/// Whether a linear map to `out_width` costs less before aggregating, where it must be applied to
/// the halo too, than after. The two orders agree up to rounding.
bool cheaper_to_map_first(const Embeddings& x, const Subgraph& graph, int64_t out_width);

struct AttentionOptions {
  double negative_slope = 0.2;
  double dropout = 0;  ///< Of the softmax, as dropout() with `key` on its row per edge.
  RandomKey key{0};
  /// Every head reads the whole row of `x`, and the result has the heads' sums one after another.
  /// A layer can then map own nodes' sums in place of every neighbour's row.
  bool heads_share_rows = false;
};

/// Whether that costs less than a map of `x` to `heads` of `head_width` columns.
bool cheaper_to_attend_first(const Embeddings& x, const Subgraph& graph, int64_t heads,
                             int64_t head_width);

/// GAT's aggregation. A row of `x` holds the heads one after another, and the two vectors have a
/// row per head. An edge's score is `leaky_relu(att_source . x[source] + att_target . x[target])`.
/// Each own node gets its in-neighbours' rows, weighted by the softmax of those scores; zero if it
/// has none. Neither pass makes more per edge than a few numbers for each head.
at::Tensor attend(const Embeddings& x, const at::Tensor& att_source, const at::Tensor& att_target,
                  const Subgraph& graph, const AttentionOptions& options = {});

}  // namespace hindsight
