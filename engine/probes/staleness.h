#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/train_options.h>

namespace hindsight {

/// Measures how stale the pulled rows of a run are, and refreshes the histories if the options set
/// a limit to that. Its arguments must outlive it, and the model must be attached to their graph.
///
/// A probe takes a few of the clusters that a step has just pulled from, computes them in
/// evaluation mode without pushing, and compares the result with their stored rows. It reads their
/// halo from the histories, so it is exact for the first history and an underestimate after that.
/// Across ranks, each watches the rows that any has pulled from it.
class StalenessMonitor {
 public:
  /// This rank has `batch_clusters` of each training batch.
  StalenessMonitor(ScalableGNN& model, const EvalSubgraphLoader& inference, int64_t batch_clusters,
                   const TrainOptions& options);

  void begin_epoch(int64_t epoch, int64_t steps);
  /// Follows each batch of the epoch. Only a refresh changes any history.
  void after_step(const Batch& batch, bool changed_weights);
  Staleness end_epoch() const;
  /// Every history has just been rewritten.
  void mark_fresh();

  void save(const ByteSink& out) const;
  void restore(const ByteSource& in);

 private:
  void count_ages(const std::vector<NodeId>& pulled);
  ClusterBatches::Group clusters_to_probe(const std::vector<NodeId>& pulled) const;
  std::vector<double> relative_errors(const at::Tensor& squares) const;
  at::Tensor probe(const ClusterBatches::Group& clusters) const;
  void refresh();

  ScalableGNN* model_;
  const EvalSubgraphLoader* inference_;
  const TrainOptions* options_;
  Ranks ranks_;
  int64_t batch_clusters_;
  int64_t probe_clusters_;
  int64_t updates_ = 0;             // Of the weights.
  std::vector<int64_t> pushed_at_;  // For each cluster, in updates.

  // Of this epoch.
  RandomKey key_;
  int64_t step_ = 0;
  int64_t spacing_ = 1;
  int64_t next_probe_ = 0;
  double ages_ = 0;
  int64_t pulled_ = 0;
  int64_t refreshes_ = 0;
  at::Tensor squares_;  // Of the errors and of the fresh rows, by history; left on the device.
};

}  // namespace hindsight
