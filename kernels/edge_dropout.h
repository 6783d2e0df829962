#pragma once

#include <hindsight/core/random.h>
#include <hindsight/kernels/subgraph.h>

namespace hindsight {

/// `graph` with each edge but the loops dropped with `probability`, and its attributes with it. An
/// edge and its reverse are drawn apart. Where there are weights, those of the edges that survived
/// a draw are divided by `1 - probability`. Whole-graph degrees stay as they are.
Subgraph drop_edges(const Subgraph& graph, double probability, RandomKey key);

}  // namespace hindsight
