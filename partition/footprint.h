#pragma once

#include <cstdint>

#include <hindsight/partition/partition.h>

namespace hindsight {

/// A bound on the RAM that partition_graph adds for a graph on disk, its result included.
/// `edges` counts both directions, so for a directed graph it is twice the number stored.
int64_t partition_bytes(Partitioner method, int64_t nodes, EdgeId edges, int64_t parts);

/// kMetis if it fits in `memory` and can index the edges, and otherwise kStreaming.
Partitioner choose_partitioner(int64_t nodes, EdgeId edges, int64_t parts, int64_t memory);

}  // namespace hindsight
