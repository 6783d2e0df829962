#pragma once

#include <optional>

#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/storage/placement.h>
#include <hindsight/engine/storage/workload.h>

namespace hindsight {

/// A batch's edges, with the transposes, and as they were read.
int64_t adjacency_bytes(const Sizing& run, const BatchShape& shape);
/// The same for all layers of the largest sample.
int64_t sample_adjacency_bytes(const Sizing& run);

/// The adjacencies of batches of clusters that stay in RAM between passes.
int64_t kept_batch_bytes(const Sizing& run);

/// The training graph or a separate one, were it on the accelerator.
ResidentGraph resident_graph(const Sizing& run, const Schema& graph);

/// Whether batches read their features where they lie, without a copy.
bool features_in_place(const Sizing& run);

/// The most nodes in a batch of whole graphs.
int64_t whole_graph_nodes(const Sizing& run);

/// What a method adds to batches of clusters by training on them.
struct ClusterSteps {
  int64_t history_bytes = 0;  ///< The rows that a step holds, beside the model's own tensors.
  int64_t passes = 1;         ///< That may be under way at once.
};

/// The batches of layer-wise inference, and of the `steps` that take turns with it.
PlanItem cluster_batch_needs(const Sizing& run, const std::optional<ClusterSteps>& steps = {});

}  // namespace hindsight
