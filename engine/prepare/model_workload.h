#pragma once

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/plan/method_needs.h>
#include <hindsight/engine/schema.h>
#include <hindsight/engine/storage/resources.h>
#include <hindsight/engine/storage/workload.h>
#include <hindsight/engine/tasks/task.h>

namespace hindsight {

/// A workload but for its graphs and learned vectors. Ranks call it together.
Workload workload_of(ScalableGNN& model, const Schema& graph, const Task& task,
                     const MethodNeeds& method, const TrainOptions& options,
                     const Resources& resources, bool trains);

}  // namespace hindsight
