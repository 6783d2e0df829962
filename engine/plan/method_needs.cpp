#include <algorithm>
#include <cmath>

#include <hindsight/engine/model/history_needs.h>
#include <hindsight/engine/plan/batch_needs.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/plan/method_needs.h>

namespace hindsight {

bool MethodNeeds::size_batches(const Workload& work, const TrainOptions& options,
                               const CutSizes& cut, int halvings, Placement& placement) const {
  placement.batching = options.batching.value_or(Batching::kFixed);
  return size_cluster_batches(work, options, cut, {}, halvings, placement);
}

StepNeeds MethodNeeds::needs(const Sizing& run) const {
  return {.batches = cluster_batch_needs(run), .feature_reads = run.batches.all_halos};
}

// Inference has no use for many steps, and a large batch has a smaller halo for each node.
std::vector<MethodNeeds::Improvement> MethodNeeds::improvements(const Sizing& run) const {
  constexpr int64_t kMostNodes = 1 << 15;
  // Layouts on disk, a pool's buffers and batch statistics are those of training's batches.
  if (run.accelerated() || run.placement.anything_on_disk() || run.work.model.batch_statistics ||
      HistoryNeeds(run).place() != Place::kDevice)
    return {};
  const auto at_least = [](int64_t clusters) -> Improvement {
    return [=](Placement& p) { p.eval_clusters = std::max(p.eval_clusters, clusters); };
  };
  if (run.options.eval_clusters > 0) return {at_least(run.options.eval_clusters)};
  if (!run.work.batches_open) return {};
  const int64_t clusters = run.cut.clusters;
  std::vector<Improvement> sizes;
  for (int64_t size =
           std::min(kMostNodes * run.work.ranks * clusters / run.work.graph.nodes, clusters);
       size >= 2 * run.placement.batch_size; size /= 4)
    sizes.push_back(at_least(size));
  return sizes;
}

bool MethodNeeds::size_cluster_batches(const Workload& work, const TrainOptions& options,
                                       const CutSizes& cut, std::optional<int64_t> steps,
                                       int halvings, Placement& placement) const {
  constexpr int64_t kUsualBatchNodes = 8192;
  // A pull reads a piece from every other batch, and those must stay long.
  constexpr int64_t kMostBatchesOnDisk = 256;
  placement.batch_size = asked_clusters(options);
  if (placement.batch_size > 0) return false;

  const int64_t clusters = std::min(placement.parts, work.graph.nodes);
  int64_t batches = std::max(kFewestBatches, work.graph.nodes / kUsualBatchNodes);
  if (placement.rows_on_disk()) batches = std::min(batches, kMostBatchesOnDisk);
  int64_t size = clusters / batches;
  if (steps && is_deep(work.model)) {
    size = clusters / *steps;
  } else if (steps) {
    size = std::min(size, std::max(clusters / *steps, clusters_to_mix(work.task.strata)));
  }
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
