#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/core/random.h>
#include <hindsight/core/reporter.h>
#include <hindsight/partition/coarse_graph.h>

namespace hindsight {

/// Each node's part, by halving `graph` again and again with METIS: unlike one k-way call, that can
/// report progress and be stopped. No part is empty, so `parts` is at most the number of nodes. A
/// part weighs at most `most_weight` where the nodes are light enough to allow it.
std::vector<int32_t> bisect_recursively(const CoarseGraph& graph, int32_t parts,
                                        int32_t most_weight, RandomKey key,
                                        const Reporter& reporter);

}  // namespace hindsight
