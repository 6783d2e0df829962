#pragma once

#include <hindsight/engine/graph/clustered_graph.h>
#include <hindsight/engine/train_options.h>

namespace hindsight {

/// The loss that `options` ask for: the user's, or cross-entropy (binary, for multi-label data)
/// with their class weights, which it keeps on the options' device.
Loss make_loss(const TrainOptions& options, const ClusteredGraph& graph);

/// Each class's weight in the mean that this loss takes; undefined if all nodes count alike.
at::Tensor weights_in_mean(const TrainOptions& options, const ClusteredGraph& graph);

}  // namespace hindsight
