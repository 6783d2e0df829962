#include <algorithm>
#include <numeric>
#include <utility>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/error.h>
#include <hindsight/engine/model/layerwise_pass.h>
#include <hindsight/engine/model/mode_scope.h>
#include <hindsight/engine/model/neighborhood_pass.h>

namespace hindsight {
namespace {

std::span<const NodeId> nodes_within(const std::vector<NodeId>& nodes, NodeRange range) {
  return {std::ranges::lower_bound(nodes, range.begin), std::ranges::lower_bound(nodes, range.end)};
}

}  // namespace

Rows NeighborhoodPass::NodeRows::pull(const std::vector<NodeId>& wanted, at::Device device) {
  const auto places = std::make_shared<std::vector<NodeId>>(wanted);
  for (NodeId& node : *places) node = nodes->place_of(node);
  const Rows found = rows.start_pull(places).get();
  return device.is_cpu() ? found : found.tensor().to(device);
}

NeighborhoodPass::NeighborhoodPass(ScalableGNN& model, const EvalSubgraphLoader& loader,
                                   RowType type, MakeStore make_store)
    : model_(&model),
      loader_(&loader),
      // Without halos, a whole pass stores nothing between layers.
      type_(loader.grouping().has_halos() ? type : RowType::kFp32),
      make_store_(std::move(make_store)) {
  const Clusters& clusters = loader.grouping().clusters();
  for (const ClusterBatches::Group& group : loader.grouping().groups(0)) {
    batches_.push_back({clusters.nodes(group.front()).begin, clusters.nodes(group.back()).end});
  }
}

std::vector<NodeId> NeighborhoodPass::in_whole_batches(std::vector<NodeId> nodes) const {
  if (!model_->uses_batch_statistics()) return nodes;
  std::vector<NodeId> whole;
  for (const NodeRange batch : batches_) {
    if (nodes_within(nodes, batch).empty()) continue;
    whole.resize(whole.size() + batch.size());
    std::iota(whole.end() - batch.size(), whole.end(), batch.begin);
  }
  return whole;
}

// A set takes a bit for each node of the graph, where a list of most of them would take 32.
std::vector<std::shared_ptr<const NodeSet>> NeighborhoodPass::needed_for(
    std::vector<NodeId> targets) const {
  const Topology& graph = *loader_->graph()->topology;
  std::vector<std::shared_ptr<const NodeSet>> needed(model_->num_layers());
  for (int layer = model_->num_layers() - 1; layer >= 0; --layer) {
    targets = in_whole_batches(std::move(targets));
    const auto nodes = std::make_shared<NodeSet>(graph.num_nodes());
    for (const NodeId node : targets) nodes->insert(node);
    nodes->number();
    needed[layer] = nodes;
    if (layer > 0) targets = with_neighbors(graph, targets).members();
  }
  return needed;
}

double NeighborhoodPass::share_of_rows(std::vector<NodeId> targets) const {
  double rows = 0;
  for (const auto& nodes : needed_for(std::move(targets)))
    rows += static_cast<double>(nodes->members().size());
  return rows / model_->num_layers() / loader_->graph()->num_nodes();
}

void NeighborhoodPass::run(std::vector<NodeId> targets, const InferenceOptions& options) {
  LayerRunner(*model_).adopt(loader_->options());
  const ModeScope evaluating(*model_, /*training=*/false);
  const at::NoGradGuard no_gradients;
  auto needed = needed_for(std::move(targets));
  inputs_.clear();
  for (int layer = 0; layer < model_->num_layers(); ++layer) {
    run_layer(layer, std::exchange(needed[layer], nullptr), options);
  }
}

void NeighborhoodPass::run_layer(int layer, const std::shared_ptr<const NodeSet>& needed,
                                 const InferenceOptions& options) {
  using Contents = EvalSubgraphLoader::Contents;
  const std::vector<NodeId> nodes = needed->members();
  std::vector<NodeRange> touched = batches_;
  std::erase_if(touched, [&](NodeRange batch) { return nodes_within(nodes, batch).empty(); });
  const auto nodes_of = [&](int64_t index) {
    return batch_of(*loader_->graph()->topology, nodes_within(nodes, touched[index]));
  };
  const int layers_after = model_->num_layers() - 1 - layer;
  const at::Device device = loader_->in_order().device();
  std::map<std::string, NodeRows> outputs;
  const auto keep = [&](const std::string& name, const at::Tensor& rows, RowType type,
                        const Batch& batch) {
    if (layers_after == 0) return;
    if (!outputs.contains(name)) {
      outputs.emplace(
          name, NodeRows{needed, History(make_store_(std::ssize(nodes), rows.size(1), type))});
    }
    outputs.at(name).rows.push(rows.cpu(), needed->place_of(batch.nodes->own.front()));
  };

  int64_t done = 0;
  for (Batch& batch :
       loader_->batches(std::ssize(touched), nodes_of,
                        layer == 0 ? Contents::kWithFeatures : Contents::kWithoutFeatures)) {
    Embeddings x = batch.x;
    for (auto& [name, stored] : inputs_) {
      const Rows own = stored.pull(batch.nodes->own, device);
      if (name.empty()) {
        x = {own, stored.pull(batch.nodes->halo, device)};
      } else {
        LayerRunner::restore_carried(batch, name, own);
      }
    }
    const at::Tensor output = LayerRunner(*model_).run(layer, x, batch);
    keep("", output, type_, batch);
    for (const auto& [name, rows] : LayerRunner::newly_carried(batch))
      keep(name, rows, RowType::kFp32, batch);
    deliver(options, layers_after, batch, output);
    options.reporter.progress(fmt::format("layer {}", layer), ++done, std::ssize(touched));
  }
  outputs.merge(inputs_);  // What is carried stays until a layer replaces it.
  inputs_ = std::move(outputs);
}

}  // namespace hindsight
