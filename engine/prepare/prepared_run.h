#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/plan/method_needs.h>
#include <hindsight/engine/prepare/open_loader.h>
#include <hindsight/engine/schema.h>
#include <hindsight/engine/storage/resources.h>
#include <hindsight/engine/storage/workload.h>
#include <hindsight/engine/tasks/task.h>

namespace hindsight {

/// A run's graphs, cut and placed as its plan says.
struct PreparedRun {
  const RunPlan plan;
  Resources resources;
  Placement placement;
  SharedInputs inputs;
  SubgraphLoader loader;
  EvalSubgraphLoader inference;
  std::shared_ptr<const DiskStores> stores;  ///< Null unless rows are on disk.
  PartitionStats partition;
  std::optional<EvalSubgraphLoader> val;
  std::optional<EvalSubgraphLoader> test;

  // For checkpoints.
  TrainedGraph trained;                ///< Without a fingerprint.
  std::vector<std::string> checksums;  ///< Of each graph, the training graph's first.
  std::vector<std::pair<Cut, std::shared_ptr<const ClusteredGraph>>> cuts;

  const TrainOptions& options() const { return plan.options; }
  const ClusteredGraph& graph() const { return *loader.graph(); }
};

/// What a Trainer is asked to do, once all that needs no cut is checked and chosen.
struct RunRequest {
  TrainOptions options;
  std::shared_ptr<const Task> task;
  const MethodNeeds* method = nullptr;
};

/// Throws TooSmall. Ranks call these together.
PreparedRun prepare_for_training(ScalableGNN& model, GraphSource source, const RunRequest& request);
/// What that would choose and need, without the work.
RunPlan forecast_training(ScalableGNN& model, const GraphSource& source, const RunRequest& request,
                          Forecast kind);

/// Batches for a graph that is only scored. A set of small graphs is batched whole, and needs no
/// histories; anything else is cut like the training graph. Its `splits.test` is all that the task
/// scores. Throws InputError if its features or labels do not fit the training graph's.
EvalSubgraphLoader prepare_for_scoring(ScalableGNN& model, Dataset data, const PreparedRun& run);

/// A workload but for its graphs and learned vectors. Ranks call it together.
Workload workload_of(ScalableGNN& model, const Schema& graph, const Task& task,
                     const MethodNeeds& method, const TrainOptions& options,
                     const Resources& resources, bool trains);

}  // namespace hindsight
