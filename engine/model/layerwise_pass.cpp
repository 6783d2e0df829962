#include <cmath>

#include <ATen/ops/empty.h>

#include <hindsight/engine/model/layerwise_pass.h>
#include <hindsight/engine/ranks/row_exchange.h>
#include <hindsight/kernels/shared_products.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

LayerwisePass::LayerwisePass(ScalableGNN& model, const EvalSubgraphLoader& loader,
                             const InferenceOptions& options)
    : model_(&model),
      runner_(model),
      loader_(&loader),
      options_(&options),
      evaluating_(model, /*training=*/false),
      layers_(model.num_layers() - (options.on_output ? 0 : 1)),
      shard_(shard_of(*loader.graph())),
      histories_(runner_.histories_for(*loader.graph())),
      squared_errors_(model.history_widths().size()),
      squared_norms_(squared_errors_.size()) {}

void LayerwisePass::run() {
  if (!loader_->grouping().has_halos()) {
    run_depth_first();
  } else {
    if (histories_ == nullptr) {
      temporary_histories_ = runner_.spare_histories(loader_->in_order());
      histories_ = temporary_histories_.get();
    }
    for (int layer = 0; layer < layers_; ++layer) run_layer(layer);
  }
  if (histories_ != nullptr) histories_->synchronize();
  if (options_->history_error == nullptr) return;
  options_->history_error->clear();
  for (auto* sums : {&squared_errors_, &squared_norms_})
    ranks_of(*loader_->graph()).together().sum(std::span(*sums));
  for (size_t i = 0; i < squared_errors_.size(); ++i) {
    const double norm = squared_norms_[i];
    options_->history_error->push_back(norm > 0 ? std::sqrt(squared_errors_[i] / norm) : 0);
  }
}

// Batches that read nothing of each other can each run all layers while their rows are at hand.
void LayerwisePass::run_depth_first() {
  if (layers_ == 0) return;
  for (Batch& batch : loader_->batches()) {
    const auto next = [&](int layer, const at::Tensor& output) {
      take_result(layer, output, batch);
      return Embeddings(output);
    };
    take_result(layers_ - 1, runner_.run_through(layers_, batch, next), batch);
  }
}

void LayerwisePass::run_layer(int layer) {
  using Contents = EvalSubgraphLoader::Contents;
  const bool last = layer + 1 == model_->num_layers();
  inputs_ = std::exchange(outputs_, std::nullopt);
  if (!last && !histories_->layout().keeps_all()) {
    // Only its own batch reads a row of these, so a layer's results can replace its inputs.
    const int64_t width = model_->history_widths()[layer];
    outputs_ = inputs_ && inputs_->width() == width ? *inputs_ : histories_->scratch(width);
  }
  carried_so_far_.clear();
  for (const auto& [name, rows] : carried_) carried_so_far_.push_back(name);

  const auto products = std::make_shared<SharedProducts>();
  for (Batch& batch :
       loader_->batches(layer == 0 ? Contents::kWithFeatures : Contents::kWithoutFeatures)) {
    Embeddings x = layer == 0 ? batch.x : stored_input(layer, batch);
    x.share_products(products);
    const at::Tensor output = runner_.run(layer, x, batch);
    take_result(layer, output, batch);
    if (!last && !batch.empty()) store_for_next_layer(output, batch);
  }
}

void LayerwisePass::take_result(int layer, const at::Tensor& output, const Batch& batch) {
  if (layer + 1 < model_->num_layers() && !batch.empty()) refresh(layer, output, batch);
  deliver(*options_, model_->num_layers() - 1 - layer, batch, output);
  options_->reporter.progress("inference", ++steps_, layers_ * loader_->grouping().num_batches());
}

LayerwisePass::Inputs LayerwisePass::request_inputs(int layer,
                                                    const std::shared_ptr<const BatchNodes>& nodes,
                                                    bool with_halo) {
  const Rows::Ids own = std::make_shared<std::vector<NodeId>>(shard_->places_of(nodes->own));
  Inputs inputs{.own = inputs_ ? inputs_->start_pull(own)
                               : histories_->start_pull(layer - 1, nodes->own)};
  if (with_halo) inputs.halo = histories_->start_pull(layer - 1, nodes->halo);
  for (const std::string& name : carried_so_far_) {
    inputs.carried.emplace(name, carried_.at(name).start_pull(own));
  }
  return inputs;
}

// While a batch computes, the next one's rows travel; or on a disk, they are read.
Rows LayerwisePass::shared_halo(int layer, const Batch& batch) {
  std::shared_ptr<SharedPull> halo = std::exchange(next_shared_halo_, nullptr);
  if (!halo) halo = histories_->share(layer - 1, batch.transit->route);
  halo->send();
  if (batch.transit->ahead.route) {
    next_shared_halo_ = histories_->share(layer - 1, batch.transit->ahead.route);
    if (!histories_->reads_ahead()) next_shared_halo_->send();
  }
  return halo->get();
}

Embeddings LayerwisePass::stored_input(int layer, Batch& batch) {
  histories_->expect(batch);
  std::optional<Inputs> inputs = std::exchange(next_inputs_, std::nullopt);
  const bool in_place = histories_->reads_in_place(batch);
  const bool with_halo = !shard_->divided() && !in_place;
  if (!inputs) inputs = request_inputs(layer, batch.nodes, with_halo);
  if (batch.transit->ahead.next && histories_->reads_ahead()) {
    next_inputs_ = request_inputs(layer, batch.transit->ahead.next, with_halo);
  }
  for (auto& [name, rows] : inputs->carried) LayerRunner::restore_carried(batch, name, rows.get());
  if (in_place) return {inputs->own.get(), histories_->pull_halo(layer - 1, batch)};
  return {inputs->own.get(), inputs->halo ? inputs->halo->get() : shared_halo(layer, batch)};
}

void LayerwisePass::store_for_next_layer(const at::Tensor& output, const Batch& batch) {
  // An inference batch is one range of the own nodes.
  const NodeId first = shard_->place_of(batch.nodes->own.front());
  if (outputs_) outputs_->push(output, first);
  for (const auto& [name, rows] : LayerRunner::newly_carried(batch)) {
    if (!carried_.contains(name)) carried_.emplace(name, histories_->scratch(rows.size(1)));
    carried_.at(name).push(rows, first);
  }
}

void LayerwisePass::refresh(int layer, const at::Tensor& output, const Batch& batch) {
  if (histories_ == nullptr) return;
  if (options_->history_error != nullptr) {
    const BatchNodes& nodes = *batch.nodes;
    const std::vector<int64_t> rows = loader_->grouping().shared_rows(nodes);
    const at::Tensor fresh = shared_prefixes(output, loader_->grouping(), nodes);
    const at::Tensor stale = histories_->pull_shared(layer, nodes, rows);
    squared_errors_[layer] += (stale - fresh).square().sum().item<double>();
    squared_norms_[layer] += fresh.square().sum().item<double>();
  }
  histories_->push(layer, output, batch);
}

}  // namespace hindsight
