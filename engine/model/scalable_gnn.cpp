#include <algorithm>
#include <ranges>

#include <hindsight/core/error.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/model/layerwise_pass.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/tensor_cache.h>
#include <hindsight/runtime/gpu.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
ScalableGNN::ScalableGNN(ModelOptions options)
    : options_(std::move(options)), tensor_cache_(std::make_shared<TensorCache>()) {
  for (const int64_t width : options_.history_widths) {
    if (width < 1) throw InputError("history widths must be at least 1, got {}", width);
  }
  for (const auto& [name, width] : options_.carried_widths) {
    if (width < 1) throw InputError("the width of '{}' must be at least 1, got {}", name, width);
  }
}

ScalableGNN::~ScalableGNN() = default;

torch::Tensor ScalableGNN::forward(Batch& batch) { return LayerRunner(*this).forward(batch); }

Embeddings ScalableGNN::push_and_pull(int layer, const torch::Tensor& x, Batch& batch) {
  if (layer < 0 || layer >= num_layers() - 1) {
    throw InputError("push_and_pull: layer {} has no history; the model declared {}", layer,
                     num_layers() - 1);
  }
  const LayerRunner runner(*this);
  return runner.exchange(layer, runner.accept(layer, x, batch), batch);
}

void ScalableGNN::push_gradients(Batch& batch) {
  const auto owed = std::exchange(batch.transit->halo_gradients, {});
  const HistorySet* histories = LayerRunner(*this).histories_for(*batch.source);
  if (histories == nullptr || histories->gradients() == nullptr) return;
  histories->gradients()->push(batch, owed);
}

void ScalableGNN::attach(const NeighborLoader& loader) {
  LayerRunner(*this).adopt(loader.options());
}

void ScalableGNN::attach(const SubgraphLoader& loader, const HistoryOptions& options) {
  LayerRunner(*this).attach(loader, options, nullptr);
}

bool ScalableGNN::attached_to(const SubgraphLoader& loader) const {
  return histories_ && histories_->serves(*loader.graph());
}

void ScalableGNN::synchronize() {
  if (histories_) histories_->synchronize();
}

void ScalableGNN::infer(const EvalSubgraphLoader& loader, const InferenceOptions& options) {
  LayerRunner(*this).adopt(loader.options());
  const TraceRange trace("inference");
  LayerwisePass(*this, loader, options).run();
}

torch::Tensor ScalableGNN::infer(const EvalSubgraphLoader& loader) {
  const NodeId nodes = loader.graph()->num_nodes();
  torch::Tensor result;
  const auto place_rows = [&](const Batch& batch, const at::Tensor& output) {
    if (batch.empty()) return;
    const at::Tensor rows = output.cpu();
    if (!result.defined()) result = rows.new_zeros({nodes, rows.size(1)});
    result.index_copy_(0, batch.graph.node_ids().narrow(0, 0, rows.size(0)).cpu(), rows);
  };
  infer(loader, {.on_output = place_rows});
  const Ranks ranks = ranks_of(*loader.graph());
  const int64_t width = ranks.together().max_of(result.defined() ? result.size(1) : 0);
  if (!result.defined()) result = at::zeros({nodes, width}, at::kFloat);
  ranks.together().sum(std::span(result.data_ptr<float>(), result.numel()));
  return result;
}

int64_t ScalableGNN::history_bytes() const { return histories_ ? histories_->bytes() : 0; }

CacheCounts ScalableGNN::history_cache_counts() const {
  return histories_ ? histories_->cache_counts() : CacheCounts();
}

bool ScalableGNN::uses_batch_statistics() const {
  return std::ranges::any_of(modules(/*include_self=*/false), [](const auto& part) {
    return part->name().find("BatchNorm") != std::string::npos &&
           !part->named_buffers(/*recurse=*/false).contains("running_mean");
  });
}

Place ScalableGNN::history_place() const { return histories_ ? histories_->place() : Place::kAuto; }

Embeddings ScalableGNN::dropout(const Embeddings& x, double probability, LayerState& state) const {
  if (!is_training()) return x;
  const RandomKey key = state.next_key();
  if (probability == 0) return x;
  return {hindsight::dropout(x.own_rows(), probability, key.with("own")),
          hindsight::dropout(x.halo_rows(), probability, key.with("halo"))};
}

torch::Tensor ScalableGNN::dropout(const torch::Tensor& x, double probability,
                                   LayerState& state) const {
  return dropout(Embeddings(x), probability, state).own();
}

KeepRunningStatistics::KeepRunningStatistics(const torch::nn::Module& module, bool all_buffers) {
  for (const auto& buffer : module.named_buffers()) {
    const std::string& name = buffer.key();
    if (!buffer.value().defined()) continue;
    if (all_buffers || name.ends_with("running_mean") || name.ends_with("running_var") ||
        name.ends_with("num_batches_tracked")) {
      // Through variable_data, since autograd would refuse a backward pass after a visible write.
      live_and_kept_.emplace_back(buffer.value().variable_data(), buffer.value().clone());
    }
  }
}

KeepRunningStatistics::~KeepRunningStatistics() {
  for (const auto& [live, kept] : live_and_kept_) live.copy_(kept);
}

}  // namespace hindsight
