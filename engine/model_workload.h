#pragma once

#include <hindsight/engine/resources.h>
#include <hindsight/engine/scalable_gnn.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/engine/workload.h>

namespace hindsight {

/// A workload but for its graphs. Ranks call it together.
Workload workload_of(ScalableGNN& model, const GraphSize& graph, int64_t classes,
                     const TrainOptions& options, const Resources& resources, bool trains = true);

}  // namespace hindsight
