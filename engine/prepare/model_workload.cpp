
#include <hindsight/engine/prepare/model_workload.h>
#include <hindsight/engine/probes/step_probe.h>
#include <hindsight/engine/ranks/rank_sizes.h>
#include <hindsight/runtime/accelerator.h>

namespace hindsight {

Workload workload_of(ScalableGNN& model, const Schema& graph, const Task& task,
                     const MethodNeeds& method, const TrainOptions& options,
                     const Resources& resources, bool trains) {
  const int64_t for_probes =
      resources.absent_bytes > 0 ? 0 : resources.allowance - resources.held_bytes;
  Workload work{.graph = graph,
                .model = largest_on_any(
                    options.ranks, measure_model(model, graph, task.outputs(),
                                                 resources.negligible_bytes, for_probes, trains)),
                .task = task.size(options),
                .method = &method,
                .trains = trains,
                .program_bytes = resources.program_bytes,
                .ranks = options.ranks.size()};
  if (options.accelerator)
    work.free_device_bytes = options.ranks.min_of(options.accelerator->free_bytes());
  return work;
}

}  // namespace hindsight
