#include <algorithm>
#include <cmath>

#include <hindsight/engine/plan/batch_needs.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/plan/method_needs.h>

namespace hindsight {

bool MethodNeeds::size_batches(const Workload& work, const TrainOptions& options,
                               const CutSizes& cut, int halvings, Placement& placement) const {
  placement.batching = options.batching.value_or(Batching::kFixed);
  return size_cluster_batches(work, options, cut, INT64_MAX, halvings, placement);
}

StepNeeds MethodNeeds::needs(const Sizing& run) const {
  return {.batches = cluster_batch_needs(run), .feature_reads = run.batches.all_halos};
}

bool MethodNeeds::size_cluster_batches(const Workload& work, const TrainOptions& options,
                                       const CutSizes& cut, int64_t most_clusters, int halvings,
                                       Placement& placement) const {
  constexpr int64_t kUsualBatchNodes = 8192;
  // A pull reads a piece from every other batch, and those must stay long.
  constexpr int64_t kMostBatchesOnDisk = 256;
  placement.batch_size = asked_clusters(options);
  if (placement.batch_size > 0) return false;

  const int64_t clusters = std::min(placement.parts, work.graph.nodes);
  int64_t batches = std::max(kFewestBatches, work.graph.nodes / kUsualBatchNodes);
  if (placement.rows_on_disk()) batches = std::min(batches, kMostBatchesOnDisk);
  int64_t size = std::min(clusters / batches, most_clusters);
  // Each rank gets the usual batch, while that leaves enough steps.
  size = std::max(size, std::min(size * work.ranks, clusters / kManySteps));
  if (placement.batching == Batching::kBalanced) {
    size = std::min<int64_t>(
        size, std::llround(cut.labeled_share * static_cast<double>(clusters)) / kFewestBatches);
  }
  placement.batch_size = std::max<int64_t>(size >> halvings, 1);
  return placement.batch_size > 1;
}

}  // namespace hindsight
