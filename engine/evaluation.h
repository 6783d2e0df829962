#pragma once

#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/train_options.h>

namespace hindsight {

/// Throws InputError unless the model's `output` for `batch` has a score per own node and class.
void check_scores(const ScalableGNN& model, const at::Tensor& output, const Batch& batch);

/// Runs layer-wise inference, and scores each split of the loader's graph.
SplitScores score_splits(ScalableGNN& model, const EvalSubgraphLoader& loader, Metric metric,
                         InferenceOptions options);
/// The same from sampled neighbourhoods of the labelled nodes alone.
SplitScores score_splits(ScalableGNN& model, const NeighborLoader& loader, Metric metric,
                         const Reporter& reporter);

}  // namespace hindsight
