#pragma once

#include <hindsight/core/adjacency.h>
#include <hindsight/core/random.h>

// Boundary node sampling (Wan et al., BNS-GCN, MLSys 2022).

namespace hindsight {

/// `batch`, keeping each halo node with the chance `rate`.
BatchNodes with_sampled_halo(BatchNodes batch, double rate, RandomKey key);

/// Shrinks the halo of `edges` from the nodes `all` to the nodes `kept`. Edges from the others are
/// dropped, and the weights of the halo's remaining edges are multiplied by `scale`.
Adjacency with_halo(Adjacency edges, std::span<const NodeId> all, std::span<const NodeId> kept,
                    float scale);

}  // namespace hindsight
