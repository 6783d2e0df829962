#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/core/graph.h>
#include <hindsight/core/reporter.h>

namespace hindsight {

/// Each node's part, by label propagation alone, for a symmetric graph that is read in order about
/// ten times. Its time does not grow with `parts`, as METIS's does, so it suits thousands of small
/// ones. No part is empty, and none is over 1.1 times the mean rounded up. `parts` has been through
/// usable_parts.
std::vector<int32_t> propagation_parts(const Topology& graph, int32_t parts, uint64_t seed,
                                       const Reporter& reporter);

}  // namespace hindsight
