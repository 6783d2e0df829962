#include <algorithm>
#include <cmath>

#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

#include <hindsight/engine/graph/batch_transit.h>
#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/engine/model/mode_scope.h>
#include <hindsight/engine/probes/staleness.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/kernels/precision_scope.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

int64_t clusters_in_a_probe(const ScalableGNN& model, const Clusters& clusters, int64_t batch) {
  constexpr int64_t kNodes = 128;
  // Statistics of fewer nodes would show as an error.
  if (model.uses_batch_statistics()) return batch;
  return std::clamp<int64_t>(kNodes * clusters.count() / clusters.num_nodes(), 1, batch);
}

}  // namespace

StalenessMonitor::StalenessMonitor(ScalableGNN& model, const EvalSubgraphLoader& inference,
                                   int64_t batch_clusters, const TrainOptions& options)
    : model_(&model),
      inference_(&inference),
      options_(&options),
      ranks_(ranks_of(*inference.graph())),
      batch_clusters_(batch_clusters),
      probe_clusters_(clusters_in_a_probe(model, inference.grouping().clusters(), batch_clusters)),
      pushed_at_(inference.grouping().clusters().count()) {}

void StalenessMonitor::begin_epoch(int64_t epoch, int64_t steps) {
  // A report needs few probes; a refresh should come soon after it is due.
  const bool refreshes = options_->refresh_error > 0;
  const int64_t most_probes = refreshes ? 32 : 4;
  const int64_t trained_per_probed = refreshes ? 4 : 32;
  const int64_t affordable = trained_per_probed * probe_clusters_ / batch_clusters_;
  spacing_ = std::clamp<int64_t>(std::max(steps / most_probes, affordable), 1, steps);
  next_probe_ = (spacing_ + 1) / 2;
  key_ = RandomKey(options_->seed).with("probes").with(epoch);
  step_ = pulled_ = refreshes_ = 0;
  ages_ = 0;
  squares_.reset();
}

void StalenessMonitor::after_step(const Batch& batch, bool changed_weights) {
  const std::vector<NodeId>& pulled =
      batch.transit->route ? batch.transit->route->held : batch.nodes->halo;
  if (changed_weights) count_ages(pulled);
  for (const int32_t cluster : batch.nodes->clusters) pushed_at_[cluster] = updates_;
  updates_ += changed_weights ? 1 : 0;
  if (++step_ < next_probe_ || !ranks_.together().any(!pulled.empty())) return;

  next_probe_ = step_ + spacing_;
  const at::Tensor squares = probe(clusters_to_probe(pulled));
  squares_ = squares_.defined() ? squares_.add(squares) : squares;
  const double limit = options_->refresh_error;
  if (limit > 0 && std::ranges::max(relative_errors(squares)) > limit) refresh();
}

void StalenessMonitor::count_ages(const std::vector<NodeId>& pulled) {
  const Clusters& clusters = inference_->grouping().clusters();
  int32_t owner = 0;
  for (const NodeId node : pulled) {
    while (node >= clusters.nodes(owner).end) ++owner;
    ages_ += static_cast<double>(updates_ - pushed_at_[owner]);
  }
  pulled_ += std::ssize(pulled);
}

ClusterBatches::Group StalenessMonitor::clusters_to_probe(const std::vector<NodeId>& pulled) const {
  if (pulled.empty()) return {};
  Random random(key_.with(step_));
  ClusterBatches::Group group(probe_clusters_);
  for (int32_t& cluster : group) {
    cluster =
        inference_->grouping().clusters().cluster_of(pulled[random.below(std::ssize(pulled))]);
  }
  std::ranges::sort(group);
  group.erase(std::ranges::unique(group).begin(), group.end());
  return group;
}

at::Tensor StalenessMonitor::probe(const ClusterBatches::Group& clusters) const {
  const at::NoGradGuard no_gradients;
  const ModeScope evaluating(*model_, /*training=*/false);
  const PrecisionScope precision(options_->precision, inference_->in_order().device());
  const ClusterBatches& grouping = inference_->grouping();
  const LayerRunner runner(*model_);
  HistorySet& histories = *runner.histories_for(*inference_->graph());
  std::vector<at::Tensor> squares;
  for (Batch& batch : inference_->batches(
           1, [&](int64_t) { return grouping.nodes(clusters); },
           EvalSubgraphLoader::Contents::kWithFeatures)) {
    const std::vector<int64_t> rows = grouping.shared_rows(*batch.nodes);
    const auto compare = [&](int layer, const at::Tensor& own) {
      const at::Tensor fresh = batch.empty() ? own : shared_prefixes(own, grouping, *batch.nodes);
      const at::Tensor stored = histories.pull_shared(layer, *batch.nodes, rows);
      squares.push_back(at::stack({stored.sub(fresh).square().sum(), fresh.square().sum()}));
    };
    const auto next = [&](int layer, const at::Tensor& own) {
      compare(layer, own);
      return Embeddings(own, histories.pull_halo(layer, batch));
    };
    const int stored_layers = model_->num_layers() - 1;
    compare(stored_layers - 1, runner.run_through(stored_layers, batch, next));
  }
  return at::stack(squares);
}

std::vector<double> StalenessMonitor::relative_errors(const at::Tensor& squares) const {
  const at::Tensor on_host = squares.to(at::kCPU, at::kDouble);
  ranks_.together().sum(std::span(on_host.data_ptr<double>(), on_host.numel()));
  const auto sums = on_host.accessor<double, 2>();
  std::vector<double> errors(sums.size(0));
  for (int64_t layer = 0; layer < sums.size(0); ++layer)
    errors[layer] = sums[layer][1] > 0 ? std::sqrt(sums[layer][0] / sums[layer][1]) : 0;
  return errors;
}

void StalenessMonitor::refresh() {
  const PrecisionScope precision(options_->precision, inference_->in_order().device());
  model_->infer(*inference_, {});
  mark_fresh();
  ++refreshes_;
}

Staleness StalenessMonitor::end_epoch() const {
  const int64_t pulled = ranks_.together().sum_of(pulled_);
  return {.age = pulled > 0 ? ranks_.together().sum_of(ages_) / static_cast<double>(pulled) : 0,
          .error = squares_.defined() ? relative_errors(squares_) : std::vector<double>(),
          .refreshes = refreshes_};
}

void StalenessMonitor::mark_fresh() { std::ranges::fill(pushed_at_, updates_); }

void StalenessMonitor::save(const ByteSink& out) const {
  std::vector<int64_t> relative = pushed_at_;
  ranks_.together().max(std::span(relative));  // An owner has the latest.
  for (int64_t& update : relative) update -= updates_;
  out(std::as_bytes(std::span(relative)));
}

void StalenessMonitor::restore(const ByteSource& in) {
  updates_ = 0;
  in(std::as_writable_bytes(std::span(pushed_at_)));
}

}  // namespace hindsight
