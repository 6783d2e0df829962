#pragma once

#include <optional>
#include <string>
#include <vector>

#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/plan/cuts.h>

// Another METIS would cut a graph differently, so a checkpoint holds the clusters themselves.

namespace hindsight {

/// Adds the result of `cut`, under the name `cut.graph`. It must outlive the checkpoint.
void keep_cut(Checkpoint& checkpoint, const Cut& cut, const Clusters& clusters,
              const std::vector<NodeId>& old_id);

/// What `cut.checkpoint` holds, if that is the result of this cut for a graph of so many `nodes`.
/// Throws InputError if the file is damaged.
std::optional<Partition> kept_cut(const Cut& cut, NodeId nodes, const DiskOptions& disk);

}  // namespace hindsight
