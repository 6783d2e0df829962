#pragma once

#include <memory>
#include <vector>

#include <hindsight/engine/storage/workload.h>

namespace hindsight {

/// For a graph that is not at hand: as if every node had half as many neighbours again as the mean,
/// since sampling meets hubs often, and as if they lay anywhere.
SampleSizes estimated_samples(const Schema& graph, const SamplingOptions& sampling);

/// From a few real samples around the `training` nodes, and a margin. Samples that might take a
/// quarter of `memory` are only estimated. Reads every edge once.
SampleSizes measured_samples(const std::shared_ptr<const Topology>& graph, const Schema& size,
                             std::vector<NodeId> training, const SamplingOptions& sampling,
                             int64_t memory);

}  // namespace hindsight
