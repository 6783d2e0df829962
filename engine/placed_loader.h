#pragma once

#include <memory>

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/prepare/planner.h>
#include <hindsight/engine/checkpoint/trained_graph.h>

namespace hindsight {

/// What the training graph lends to the inputs of every graph in its run.
struct SharedInputs {
  std::shared_ptr<EmbeddingTable> table;  ///< Null without one.
  FeatureScale scale;
};

LoaderOptions loader_options(const ScalableGNN& model, const TrainOptions& options,
                             const Placement& placement);

/// Loads what `placed` puts in RAM. `labels` and `splits` are in the user's numbering. The ids of
/// `source` are matched with the table, if there is one.
SubgraphLoader open_loader(const PlacedDataset& placed, const GraphSource& source, Labels labels,
                           Splits splits, const SharedInputs& inputs, const ScalableGNN& model,
                           const TrainOptions& options);

}  // namespace hindsight
