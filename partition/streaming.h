#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/core/graph.h>
#include <hindsight/core/reporter.h>

namespace hindsight {

/// How large a graph the streaming partitioner may hand to METIS.
struct CoarseLimits {
  int64_t nodes = 0;
  int64_t edges = 0;  ///< Undirected ones.
};

/// The limits depend only on these two numbers, so the memory on offer changes no partition.
CoarseLimits coarse_limits(int64_t nodes, int64_t parts);

/// Each node's part, for a symmetric graph that is only ever read in order: label propagation
/// gathers the nodes into groups, METIS cuts the graph of the groups, and label propagation mends
/// the borders (after Akhremtsev, Sanders and Schulz, 2015). No part is empty, and none is over
/// 1.03 times the mean or the mean rounded up, whichever is more. `parts` has been through
/// usable_parts.
std::vector<int32_t> streaming_parts(const Topology& graph, int32_t parts, uint64_t seed,
                                     CoarseLimits limits, const Reporter& reporter);

/// Each node's part, by label propagation alone, for a symmetric graph that is read in order about
/// ten times. Its time does not grow with `parts`, as METIS's does, so it suits thousands of small
/// ones. No part is empty, and none is over 1.1 times the mean rounded up. `parts` has been through
/// usable_parts.
std::vector<int32_t> propagation_parts(const Topology& graph, int32_t parts, uint64_t seed,
                                       const Reporter& reporter);

}  // namespace hindsight
