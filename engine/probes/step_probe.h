#pragma once

#include <string_view>

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/schema.h>
#include <hindsight/engine/storage/workload.h>

namespace hindsight {

// No formula tells what a user's subclass does. These find out by running its layers on a small
// made-up batch, and leave weights, gradients and running statistics as they were.

/// The sizes of `model`, which must outlive them. Their `step` measures only where a generous guess
/// would exceed `negligible_bytes`, and stays with the guess if measuring would take more than
/// `most_bytes`. Unless the model `trains`, it measures inference alone.
ModelSize measure_model(ScalableGNN& model, const Schema& graph, int64_t outputs,
                        int64_t negligible_bytes, int64_t most_bytes = INT64_MAX,
                        bool trains = true);

/// Whether any layer's result depends on the weights of the edges. True if that cannot be tried.
bool reads_edge_weights(ScalableGNN& model, const Schema& graph);

/// Throws InputError unless `model`, which is trained on `trained`, can read the graph `name`. Edge
/// attributes and edge weights matter only if it reads them.
void require_same_inputs(ScalableGNN& model, std::string_view name, const Schema& found,
                         const Schema& trained);

}  // namespace hindsight
