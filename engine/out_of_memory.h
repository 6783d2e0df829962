#pragma once

#include <string>

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/train_options.h>

namespace hindsight {

/// What to tell a user whose device has run out of memory. It halves the batch size until inference
/// and training steps really fit. That leaves the weights alone, and the histories stale.
std::string out_of_memory_advice(ScalableGNN& model, const SubgraphLoader& loader,
                                 const TrainOptions& options, const Loss& loss);

/// The same for a graph that is only scored.
std::string scoring_memory_advice(const TrainOptions& options);

}  // namespace hindsight
