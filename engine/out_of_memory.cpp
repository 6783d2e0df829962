#include <fmt/ranges.h>

#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/out_of_memory.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/learn/learner.h>

namespace hindsight {
namespace {

bool batches_fit(ScalableGNN& model, const SubgraphLoader& loader, const TrainOptions& options,
                 const Loss& loss) {
  constexpr int kTriedBatches = 32;
  const TrainingSteps steps(model, options, loss);
  try {
    const KeepRunningStatistics unchanged(model);
    // Stands in for Adam's two moments.
    std::vector<torch::Tensor> optimizer_state;
    for (const torch::Tensor& weight : model.parameters())
      optimizer_state.push_back(weight.new_empty({2 * weight.numel()}));
    model.attach(loader, options.history);
    model.infer(EvalSubgraphLoader(loader), {});
    model.train();
    int tried = 0;
    for (Batch& batch : loader.epoch(0)) {
      if (const torch::Tensor value = steps.forward(batch); value.defined())
        steps.backward(value, batch);
      if (++tried == kTriedBatches) break;
    }
    model.zero_grad();
    return true;
  } catch (const c10::OutOfMemoryError&) {
    return false;
  }
}

}  // namespace

std::string out_of_memory_advice(ScalableGNN& model, const SubgraphLoader& loader,
                                 const TrainOptions& options, const Loss& loss) {
  if (options.method == Method::kNeighbor) {
    return fmt::format(
        "the device ran out of memory; lower batch-size from {} seed nodes, or fanout from {}, or "
        "eval-clusters from {}",
        options.batch_size, fmt::join(options.sampling.fanout, ","), options.eval_clusters);
  }
  const int64_t failed = loader.plan().options().batch_size;
  const std::string problem =
      fmt::format("the device ran out of memory with batch-size {}", failed);
  const std::string_view or_ram =
      model.history_place() == Place::kDevice && model.history_bytes() > 0
          ? "; history = ram would make room too"
          : "";
  // A trial would wait for ranks that have not failed.
  if (options.ranks.several()) return fmt::format("{}; lower it{}", problem, or_ram);
  TrainOptions trial = options;
  trial.history.buffer_size = 0;
  for (int64_t size = failed / 2; size > 0; size /= 2) {
    if (batches_fit(model, loader.rebatched(size, loader.options().batching), trial, loss)) {
      return fmt::format("{}; batch-size {} fits{}", problem, size, or_ram);
    }
  }
  return fmt::format("{}, and not even one cluster fits; use method gas with more than {} parts{}",
                     problem, loader.plan().clusters().count(), or_ram);
}

std::string scoring_memory_advice(const TrainOptions& options) {
  return fmt::format(
      "the device ran out of memory on a second graph; for a set of small graphs lower "
      "eval-graphs from {}, "
      "and for one large graph lower {} from {} or set history to ram",
      options.eval_graphs, options.method == Method::kNeighbor ? "eval-clusters" : "batch-size",
      clusters_per_batch(options));
}

}  // namespace hindsight
