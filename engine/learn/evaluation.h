#pragma once

#include <memory>

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/tasks/task.h>
#include <hindsight/engine/train_result.h>

namespace hindsight {

/// Runs layer-wise inference, and has the task of the loader's graph score it.
inline SplitScores score_layerwise(ScalableGNN& model, const EvalSubgraphLoader& loader,
                                   Metric metric, InferenceOptions options) {
  const std::unique_ptr<Scorer> scorer = task_of(*loader.graph())->scorer(*loader.graph(), metric);
  options.on_output = [&](const Batch& batch, const at::Tensor& output) {
    if (!batch.empty()) scorer->add(batch, output);
  };
  model.infer(loader, options);
  return scorer->finish();
}

}  // namespace hindsight
