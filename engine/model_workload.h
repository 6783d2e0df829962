#pragma once

#include <hindsight/engine/storage/resources.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/engine/storage/workload.h>

namespace hindsight {

/// A workload but for its graphs. Ranks call it together.
Workload workload_of(ScalableGNN& model, const Schema& graph, int64_t classes,
                     const TrainOptions& options, const Resources& resources, bool trains = true);

}  // namespace hindsight
