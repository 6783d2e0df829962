#include <algorithm>
#include <ranges>

#include <hindsight/core/error.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/pulled_gradient.h>

namespace hindsight {

std::vector<int64_t> carried_widths_of(const ScalableGNN& model) {
  const auto widths = std::views::values(model.carried_widths());
  return {widths.begin(), widths.end()};
}

at::Tensor LayerRunner::run(int layer, const Embeddings& x, Batch& batch) const {
  if (batch.nodes && batch.empty()) {
    const int64_t width = layer + 1 < model_->num_layers() ? model_->history_widths()[layer] : 0;
    return at::empty({0, width}, at::TensorOptions(at::kFloat).device(batch.graph.device()));
  }
  batch.state.begin_layer(layer);
  return checked(layer, model_->forward_layer(layer, x, batch.graph, batch.state), batch);
}

at::Tensor LayerRunner::run_through(int layers, Batch& batch, const Handover& next) const {
  Embeddings x = batch.x;
  for (int layer = 0; layer + 1 < layers; ++layer) x = next(layer, run(layer, x, batch));
  return run(layers - 1, x, batch);
}

at::Tensor LayerRunner::forward(Batch& batch) const {
  if (batch.transit->layers.empty()) {
    start_pulls(batch);  // All layers' halo rows travel while layer 0 computes.
  } else {
    require_hops(batch);
    batch.graph = batch.transit->layers.front();
  }
  return run_through(model_->num_layers(), batch,
                     [&](int layer, const at::Tensor& own) { return exchange(layer, own, batch); });
}

at::Tensor LayerRunner::accept(int layer, const at::Tensor& output, Batch& batch) const {
  at::Tensor own = checked(layer, output, batch);
  batch.state.begin_layer(layer + 1);
  return own;
}

Embeddings LayerRunner::exchange(int layer, const at::Tensor& own, Batch& batch) const {
  if (!batch.transit->layers.empty()) {
    require_hops(batch);
    batch.graph = batch.transit->layers[layer + 1];
    batch.state.keep_first_rows(batch.graph.num_own());
    const auto parts = own.split_with_sizes({batch.graph.num_own(), batch.graph.num_halo()});
    return {parts[0], parts[1]};
  }
  HistorySet* histories = histories_needed_by(batch);
  if (histories == nullptr) return Embeddings(own);
  const Rows halo = histories->exchange(layer, own, batch);
  GradientHistories* gradients = histories->gradients();
  if (gradients == nullptr || !needs_gradient(own)) return {own, halo};

  batch.state.add_loss(gradients->owed_to(layer, own, batch));
  const auto gradient = std::make_shared<PulledGradient>(halo.size(), halo.width(), halo.device());
  batch.transit->halo_gradients.resize(model_->num_layers() - 1);
  batch.transit->halo_gradients[layer] = gradient;
  return {own, halo.form().with_gradient(gradient)};
}

void LayerRunner::start_pulls(Batch& batch) const {
  if (HistorySet* histories = histories_needed_by(batch)) histories->start_pulls(batch);
}

void LayerRunner::restore_carried(Batch& batch, const std::string& name, Rows rows) {
  batch.state.carried_.emplace(name, LayerState::Carried{std::move(rows), false});
}

std::map<std::string, at::Tensor> LayerRunner::newly_carried(const Batch& batch) {
  std::map<std::string, at::Tensor> rows;
  for (const auto& [name, carried] : batch.state.carried_) {
    if (carried.is_new) rows[name] = carried.rows.tensor();
  }
  return rows;
}

void LayerRunner::adopt(const LoaderOptions& loader) const {
  if (loader.edges != model_->edge_rules()) {
    throw InputError(
        "the loader does not give the loops and normalisation that the model declares; set "
        "`.edges = model->edge_rules()` in its options");
  }
  const at::Device device = device::tensor_device(loader.accelerator.get());
  const auto elsewhere = [&](const torch::Tensor& weight) { return weight.device() != device; };
  if (std::ranges::any_of(model_->parameters(), elsewhere)) model_->to(device);
}

void LayerRunner::attach(const SubgraphLoader& loader, const HistoryOptions& options,
                         std::shared_ptr<const DiskStores> disk) const {
  adopt(loader.options());
  model_->histories_.reset();
  model_->histories_ = std::make_shared<HistorySet>(
      loader, model_->history_widths(), carried_widths_of(*model_), options, std::move(disk));
}

HistorySet* LayerRunner::histories_for(const ClusteredGraph& graph) const {
  HistorySet* histories = model_->histories_.get();
  return histories != nullptr && histories->serves(graph) ? histories : nullptr;
}

std::unique_ptr<HistorySet> LayerRunner::spare_histories(const SubgraphLoader& loader) const {
  HistoryOptions options;
  std::shared_ptr<const DiskStores> disk;
  if (const HistorySet* attached = model_->histories_.get()) {
    options.type = attached->type();
    if (attached->place() != Place::kDevice)
      options.place = attached->disk() ? Place::kDisk : Place::kRam;
    if (attached->disk())
      disk = std::make_shared<const DiskStores>(attached->disk()->disk(), loader.grouping(),
                                                CacheOptions());
  }
  return std::make_unique<HistorySet>(loader, model_->history_widths(), carried_widths_of(*model_),
                                      options, std::move(disk));
}

HistorySet* LayerRunner::histories_needed_by(const Batch& batch) const {
  HistorySet* histories = histories_for(*batch.source);
  if (histories != nullptr || batch.graph.num_halo() == 0 || model_->num_layers() == 1)
    return histories;
  throw InputError(
      "the batch has a halo, but the model has no histories for its graph; call attach(loader) "
      "first, or use infer()");
}

void LayerRunner::require_hops(const Batch& sample) const {
  if (std::ssize(sample.transit->layers) == model_->num_layers()) return;
  throw InputError("the sample has {} hops, but the model has {} layers; give a fanout for each",
                   sample.transit->layers.size(), model_->num_layers());
}

at::Tensor LayerRunner::checked(int layer, const at::Tensor& output, const Batch& batch) const {
  const std::string who = fmt::format("layer {}", layer);
  const int64_t rows = batch.graph.num_own();
  at::Tensor result = widened(output);
  check_tensor(
      who, "the result, a row per own node,", result,
      {rows, layer + 1 < model_->num_layers() ? model_->history_widths()[layer] : kAnySize});
  for (const auto& [name, carried] : newly_carried(batch)) {
    if (!model_->carried_widths().contains(name))
      throw InputError("{} carries '{}'; declare its width in carried_widths", who, name);
    check_tensor(who, fmt::format("the carried '{}'", name), carried,
                 {rows, model_->carried_widths().at(name)});
  }
  return result;
}

}  // namespace hindsight
