#pragma once

#include <hindsight/partition/partition.h>

namespace hindsight {

/// Throws InputError unless `partition` is consistent and covers exactly `num_nodes` nodes.
void check_partition(const Partition& partition, NodeId num_nodes);

}  // namespace hindsight
