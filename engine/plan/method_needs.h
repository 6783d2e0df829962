#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/storage/placement.h>
#include <hindsight/engine/storage/workload.h>

namespace hindsight {

/// What a method's steps add to a run, beside the stores that every run has.
struct StepNeeds {
  int64_t steps = 0;               ///< About so many in an epoch change the weights.
  PlanItem batches;                ///< With those of evaluation.
  PlanItem store;                  ///< What the method keeps from step to step.
  int64_t saved_bytes = 0;         ///< Its state in a checkpoint.
  int64_t feature_reads = 0;       ///< The rows that an epoch asks of a cache.
  int64_t gradient_row_bytes = 0;  ///< What a step sends back to the owner of each halo node.
};

/// A graph in cluster order, for a method that measures its batches on real edges.
struct SurveyedEdges {
  std::shared_ptr<const Topology> all;  ///< Not only this rank's.
  std::vector<NodeId> training;
  int64_t memory = 0;  ///< The most that measuring may take.
};

/// The half of a TrainingMethod that the planner asks: how large its batches are, and what memory
/// they take. Every run has batches of clusters, for layer-wise inference. As it stands, this
/// class describes a run that does nothing else, which is a prediction.
class MethodNeeds {
 public:
  virtual ~MethodNeeds() = default;

  virtual ReadPattern reads(const Workload& /*work*/, const TrainOptions& /*options*/) const {
    return {};
  }
  /// The clusters in a batch that `options` ask for; 0 if they leave that open.
  virtual int64_t asked_clusters(const TrainOptions& options) const { return options.batch_size; }
  /// Whether it pays to cut the graph finely, so that each batch of clusters has every class.
  virtual bool mixes_clusters(const ModelSize& /*model*/) const { return false; }
  /// Null unless it draws samples. Without `edges` they are estimates. Ranks call it together.
  virtual SampleSizes sample_sizes(const Workload& /*work*/, const TrainOptions& /*options*/,
                                   const SurveyedEdges* /*edges*/) const {
    return nullptr;
  }

  /// Fills in the batches of `placement`. What the options leave open gets its usual size, halved
  /// so many times. Returns whether it could be halved again.
  virtual bool size_batches(const Workload& work, const TrainOptions& options, const CutSizes& cut,
                            int halvings, Placement& placement) const;
  virtual StepNeeds needs(const Sizing& run) const;
  /// Changes a placement so that it learns better or sooner, at a cost in memory.
  using Improvement = std::function<void(Placement&)>;
  /// Those that suit a run, the most valuable first. Each is made if the run then still fits.
  virtual std::vector<Improvement> improvements(const Sizing& run) const;
  /// Enters the chosen batches in `options`.
  virtual void record(const Placement& placement, TrainOptions& options) const {
    options.batch_size = placement.batch_size;
  }

 protected:
  /// As size_batches, for the clusters alone. Without a number of `steps` that train soonest,
  /// the batches are as large as suits inference and a disk.
  bool size_cluster_batches(const Workload& work, const TrainOptions& options, const CutSizes& cut,
                            std::optional<int64_t> steps, int halvings, Placement& placement) const;
};

}  // namespace hindsight
