#pragma once

#include <memory>

#include <hindsight/engine/embeddings/learned_vectors.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/prepare/placed_graph.h>
#include <hindsight/engine/tasks/task.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// What the training graph lends to every graph in its run.
struct SharedInputs {
  std::shared_ptr<const Task> task;
  std::shared_ptr<LearnedVectors> vectors;  ///< Null if the graph has none.
  FeatureScale scale;
};

/// The end of the way from a source to batches. `labels` and `splits` are in the numbering of
/// `source`, whose edges and features are no longer streamed.
SubgraphLoader open_loader(const PlacedGraph& placed, const GraphSource& source, Labels labels,
                           Splits splits, const SharedInputs& inputs, const ScalableGNN& model,
                           const TrainOptions& options);

}  // namespace hindsight
