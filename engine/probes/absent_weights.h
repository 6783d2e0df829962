#pragma once

#include <functional>
#include <memory>

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/train_options.h>

// No formula gives the size of a user's model, so it has to be built to be measured. Weights that
// cannot fit the budget are then absent: they have a shape, but take no memory.

namespace hindsight {

/// Calls `make`, perhaps twice. If the model that it gives has absent weights, planning a run or a
/// prediction with it ends in a refusal. `data_bytes` are as for Resources. Ranks call it together.
std::shared_ptr<ScalableGNN> make_within_budget(
    const std::function<std::shared_ptr<ScalableGNN>()>& make, const TrainOptions& options,
    int64_t data_bytes, bool trains);

int64_t absent_bytes(const torch::nn::Module& model);

}  // namespace hindsight
