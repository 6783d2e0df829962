#pragma once

#include <hindsight/core/random.h>
#include <hindsight/kernels/rows.h>
#include <hindsight/kernels/subgraph.h>

namespace hindsight {

// What these do to an element or an edge depends only on the key and on where it stands, whatever
// the thread count and however the rows are stored.

/// Zeroes each element with `probability` and scales up the others. Sparse rows stay sparse.
Rows dropout(const Rows& x, double probability, RandomKey key);

/// `x` plus normal noise with this standard deviation.
at::Tensor add_noise(const Rows& x, double deviation, RandomKey key);

/// `graph` with each edge but the loops dropped with `probability`, and its attributes with it. An
/// edge and its reverse are drawn apart. Where there are weights, those of the edges that survived
/// a draw are divided by `1 - probability`. Whole-graph degrees stay as they are.
Subgraph drop_edges(const Subgraph& graph, double probability, RandomKey key);

}  // namespace hindsight
