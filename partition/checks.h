#pragma once

#include <cstdint>

#include <hindsight/partition/partition.h>

namespace hindsight {

/// `parts`, lowered with a notice to the number of nodes. Throws InputError if it is below 1.
int32_t usable_parts(const Topology& graph, int64_t parts, const Reporter& reporter);

/// Throws InputError unless no cluster is empty and together they cover exactly `num_nodes` nodes.
void check_clusters(const Clusters& clusters, NodeId num_nodes);

/// Throws InputError unless `partition` is consistent and covers exactly `num_nodes` nodes.
void check_partition(const Partition& partition, NodeId num_nodes);

}  // namespace hindsight
