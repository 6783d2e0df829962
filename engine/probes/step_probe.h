#pragma once

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/probes/tensor_meter.h>
#include <hindsight/engine/storage/workload.h>

namespace hindsight {

/// Finds out how much memory a model's layers take, which no formula can for a user's subclass: it
/// runs them on a small made-up batch, and scales the result. Weights, gradients and running
/// statistics are left as they were.
class StepProbe {
 public:
  /// The sizes of `model`, which must outlive them. Their `step` measures only where a generous
  /// guess would exceed `negligible_bytes`, and stays with the guess if measuring would take more
  /// than `most_bytes`. Unless the model `trains`, it measures inference alone.
  static ModelSize sizes(ScalableGNN& model, const Schema& graph, int64_t classes,
                         int64_t negligible_bytes, int64_t most_bytes = INT64_MAX,
                         bool trains = true);

 private:
  // One shape is a batch of clusters, and several are the layers of a sample.
  static StepBytes measure(ScalableGNN& model, const Schema& graph,
                           const std::vector<BatchShape>& shapes, bool trains,
                           const TensorMeter& meter);
};

}  // namespace hindsight
