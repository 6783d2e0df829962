#pragma once

#include <hindsight/core/sampler.h>
#include <hindsight/engine/ranks/shard.h>

namespace hindsight {

/// This rank's part of the sample that one process would draw around `seeds`, which are the same
/// on every rank. The seeds are split evenly: as they come if `mixed`, and otherwise each to its
/// owner where that allows. Owners draw for the others, with one exchange for each hop, so
/// `sampler` needs only their own edges.
Sample sample_part(const NeighborSampler& sampler, const Shard& nodes, std::vector<NodeId> seeds,
                   RandomKey key, bool mixed);

}  // namespace hindsight
