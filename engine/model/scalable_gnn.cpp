#include <algorithm>
#include <ranges>

#include <hindsight/core/error.h>
#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/model/layerwise_pass.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/tensor_cache.h>
#include <hindsight/runtime/gpu.h>

namespace hindsight {
namespace {

void require_hops(const ScalableGNN& model, const Batch& sample) {
  if (std::ssize(sample.layers) == model.num_layers()) return;
  throw InputError("the sample has {} hops, but the model has {} layers; give a fanout for each",
                   sample.layers.size(), model.num_layers());
}

}  // namespace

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

torch::Tensor ScalableGNN::forward(Batch& batch) {
  if (!batch.layers.empty()) {
    require_hops(*this, batch);
    batch.graph = batch.layers.front();
  } else if (HistorySet* histories = histories_needed_by(batch)) {
    histories->start_pulls(batch);  // All layers' halo rows travel while layer 0 computes.
  }
  batch.state.begin_layer(0);
  const int last = num_layers() - 1;
  Embeddings x = batch.x;
  for (int layer = 0; layer < last; ++layer) {
    x = push_and_pull(layer, forward_layer(layer, x, batch.graph, batch.state), batch);
  }
  torch::Tensor output = widened(forward_layer(last, x, batch.graph, batch.state));
  check_output(last, output, batch);
  return output;
}

Embeddings ScalableGNN::push_and_pull(int layer, const torch::Tensor& x, Batch& batch) {
  if (layer < 0 || layer >= num_layers() - 1) {
    throw InputError("push_and_pull: layer {} has no history; the model declared {}", layer,
                     num_layers() - 1);
  }
  const torch::Tensor own = widened(x);
  check_output(layer, own, batch);
  batch.state.begin_layer(layer + 1);
  if (!batch.layers.empty()) return next_in_sample(layer, own, batch);
  HistorySet* histories = histories_needed_by(batch);
  if (histories == nullptr) return Embeddings(own);
  const Rows halo = histories->exchange(layer, own, batch);
  GradientHistories* gradients = histories->gradients();
  if (gradients == nullptr || !needs_gradient(own)) return {own, halo};
  batch.state.add_loss(gradients->owed_to(layer, own, *batch.nodes));
  batch.halo_leaves.resize(num_layers() - 1);
  batch.halo_leaves[layer] = halo.tensor().detach().requires_grad_();
  return {own, batch.halo_leaves[layer]};
}

Embeddings ScalableGNN::next_in_sample(int layer, const torch::Tensor& rows, Batch& batch) const {
  require_hops(*this, batch);
  batch.graph = batch.layers[layer + 1];
  batch.state.keep_first_rows(batch.graph.num_own());
  const auto parts = rows.split_with_sizes({batch.graph.num_own(), batch.graph.num_halo()});
  return {parts[0], parts[1]};
}

void ScalableGNN::push_gradients(Batch& batch) {
  const std::vector<at::Tensor> leaves = std::exchange(batch.halo_leaves, {});
  const HistorySet* histories = histories_for(*batch.source);
  if (histories == nullptr || histories->gradients() == nullptr) return;
  histories->gradients()->push(batch, leaves);
}

void ScalableGNN::attach(const NeighborLoader& loader) {
  adopt(loader.options().edges, loader.device());
}

void ScalableGNN::attach(const SubgraphLoader& loader, const HistoryOptions& options) {
  adopt(loader);
  histories_.reset();
  histories_ = make_histories(loader, options);
}

std::shared_ptr<HistorySet> ScalableGNN::make_histories(const SubgraphLoader& loader,
                                                        const HistoryOptions& options) const {
  const auto carried = std::views::values(options_.carried_widths);
  return std::make_shared<HistorySet>(loader, history_widths(),
                                      std::vector(carried.begin(), carried.end()), options);
}

void ScalableGNN::synchronize() {
  if (histories_) histories_->synchronize();
}

void ScalableGNN::infer(const EvalSubgraphLoader& loader, const InferenceOptions& options) {
  adopt(loader.in_order());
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
  const Ranks ranks = loader.graph()->ranks();
  const int64_t width = ranks.max_of(result.defined() ? result.size(1) : 0);
  if (!result.defined()) result = at::zeros({nodes, width}, at::kFloat);
  ranks.sum(std::span(result.data_ptr<float>(), result.numel()));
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
  return {hindsight::dropout(x.own_rows(), probability, key.with("own")),
          hindsight::dropout(x.halo_rows(), probability, key.with("halo"))};
}

torch::Tensor ScalableGNN::dropout(const torch::Tensor& x, double probability,
                                   LayerState& state) const {
  return dropout(Embeddings(x), probability, state).own();
}

HistorySet* ScalableGNN::histories_for(const ClusteredGraph& graph) const {
  return histories_ && histories_->serves(graph) ? histories_.get() : nullptr;
}

HistorySet* ScalableGNN::histories_needed_by(const Batch& batch) const {
  HistorySet* histories = histories_for(*batch.source);
  if (histories != nullptr || batch.graph.num_halo() == 0 || num_layers() == 1) return histories;
  throw InputError(
      "the batch has a halo, but the model has no histories for its graph; call attach(loader) "
      "first, or use infer()");
}

void ScalableGNN::adopt(const EdgeRules& edges, at::Device device) {
  if (edges != edge_rules()) {
    throw InputError(
        "the loader does not give the loops and normalisation that the model declares; set "
        "`.edges = model->edge_rules()` in its options");
  }
  const auto elsewhere = [&](const torch::Tensor& weight) { return weight.device() != device; };
  if (std::ranges::any_of(parameters(), elsewhere)) to(device);
}

torch::Tensor ScalableGNN::run_layer(int layer, const Embeddings& x, Batch& batch) {
  batch.state.begin_layer(layer);
  torch::Tensor output = widened(forward_layer(layer, x, batch.graph, batch.state));
  check_output(layer, output, batch);
  return output;
}

void ScalableGNN::check_output(int layer, const torch::Tensor& output, const Batch& batch) const {
  const std::string who = fmt::format("layer {}", layer);
  const int64_t rows = batch.graph.num_own();
  check_tensor(who, "the result, a row per own node,", output,
               {rows, layer + 1 < num_layers() ? history_widths()[layer] : kAnySize});
  for (const auto& [name, carried] : batch.state.carried_) {
    if (!carried.is_new) continue;
    const auto declared = options_.carried_widths.find(name);
    if (declared == options_.carried_widths.end()) {
      throw InputError("{} carries '{}'; declare its width in carried_widths", who, name);
    }
    check_tensor(who, fmt::format("the carried '{}'", name), carried.rows.tensor(),
                 {rows, declared->second});
  }
}

}  // namespace hindsight
