#pragma once

#include <hindsight/core/adjacency.h>
#include <hindsight/core/random.h>

// Boundary node sampling (Wan et al., BNS-GCN, MLSys 2022).

namespace hindsight {

/// `batch`, keeping each halo node with the chance `rate`.
BatchNodes with_sampled_halo(BatchNodes batch, double rate, RandomKey key);

/// `edges`, whose halo is `all`, without those from nodes that `kept` lacks. The weights of the
/// halo's other edges are multiplied by `scale`.
Adjacency with_halo(Adjacency edges, std::span<const NodeId> all, std::span<const NodeId> kept,
                    float scale);

}  // namespace hindsight
