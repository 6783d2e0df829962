#pragma once

#include <memory>
#include <optional>
#include <string>

#include <hindsight/engine/placed_loader.h>
#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/prepare/planner.h>

namespace hindsight {

/// A run's data, cut and placed.
struct TrainingData {
  TrainOptions options;  ///< With every automatic choice made, but for a history's place in RAM.
  Resources resources;
  SubgraphLoader loader;
  PartitionStats partition;
  TrainedBatches batches;
  std::optional<EvalSubgraphLoader> val;
  std::optional<EvalSubgraphLoader> test;
  std::vector<std::string> checksums;  ///< Of the stored datasets, the training graph's first.
  ColumnNames column_names;
  SharedInputs inputs;
};

/// Partitions and renumbers `data`, which stays in RAM.
TrainingData prepare_for_training(ScalableGNN& model, Dataset data, TrainOptions options);
/// The same through a stored dataset, of which only what fits comes into RAM.
TrainingData prepare_for_training(ScalableGNN& model, GraphSource source, TrainOptions options);

/// What training on `source` would need, without the work.
RunPlan plan_training(ScalableGNN& model, const GraphSource& source, TrainOptions options,
                      Forecast kind);

/// Batches for a graph that is only scored. A set of small graphs is batched whole, and needs no
/// histories; anything else is cut like the training graph. Its `splits.test` is every labelled
/// node. Throws InputError if its features or labels do not fit the training graph's.
EvalSubgraphLoader prepare_for_scoring(Dataset data, const TrainingData& training);

}  // namespace hindsight
