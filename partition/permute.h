#pragma once

#include <hindsight/core/graph.h>
#include <hindsight/io/dataset.h>
#include <hindsight/partition/partition.h>

namespace hindsight {

/// `graph` in the partition's numbering, with sorted rows. Its edges keep all they have.
/// Throws InputError if the partition belongs to a graph of another size.
Graph permute(const Graph& graph, const Partition& partition);

/// `data` in the partition's numbering: edges, features, id features, labels and splits. `user_ids`
/// still leads back to the user's numbers, however often the nodes are renumbered. Separate graphs
/// to validate and test on are left as they are.
///
/// Move `data` in: each array is then freed as soon as its replacement exists.
Dataset permute(Dataset data, const Partition& partition);

/// The numbering that undoes `partition`, with all nodes in one cluster.
Partition inverse(const Partition& partition);

}  // namespace hindsight
