#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/reporter.h>

namespace hindsight {

/// A rank for each cluster of a graph that is in cluster order, with few edges between ranks and
/// about equal work on each. Every rank gets a cluster, if there are enough. Reads the edges once,
/// and holds a sample of a million of them, or 16 for each cluster.
std::vector<int32_t> divide_among_ranks(const Topology& graph, const Clusters& clusters, int ranks,
                                        const Reporter& reporter = {});

}  // namespace hindsight
