#include <algorithm>

#include <hindsight/core/budget.h>
#include <hindsight/engine/learn/evaluation.h>
#include <hindsight/engine/learn/learner.h>
#include <hindsight/engine/methods/training_method.h>
#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/model/history_snapshot.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/engine/plan/batch_needs.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/prepare/prepared_run.h>
#include <hindsight/engine/probes/staleness.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

namespace {

class GasRun final : public MethodRun {
 public:
  GasRun(ScalableGNN& model, const PreparedRun& run)
      : model_(&model), run_(&run), options_(&run.options()) {
    attach(run.loader, options_->history);
  }

  void start(const OpenCheckpoint* resumed) override {
    // A second fit must not inherit the gradients of the first.
    if (!model_->attached_to(run_->loader) || has_gradients())
      attach(run_->loader, options_->history);
    if (!options_->ranks.together().any(model_->history_bytes() > 0)) return;
    staleness_.emplace(*model_, run_->inference, run_->loader.grouping().clusters_per_rank(),
                       *options_);

    if (resumed != nullptr && resumed->histories) {
      const HistorySnapshot snapshot(*model_, run_->inference, options_->reporter);
      snapshot.restore_gradients(resumed->histories, resumed->contents.gradient_block_rows);
      if (resumed->contents.stale_histories) {
        snapshot.restore(resumed->histories);
        staleness_->restore(resumed->histories);
        return;
      }
    }
    model_->infer(run_->inference, {.reporter = options_->reporter});
  }

  void train(Learner& learner, EpochReport& report) override {
    const int64_t steps = steps_in_epoch(*options_, run_->loader.num_batches());
    if (staleness_) staleness_->begin_epoch(report.epoch, steps);
    report.loss = learner.run_epoch(report.epoch, steps, run_->loader.epoch(report.epoch),
                                    [&](const Batch& batch, bool changed_weights) {
                                      if (staleness_)
                                        staleness_->after_step(batch, changed_weights);
                                    });
    if (staleness_) report.staleness = staleness_->end_epoch();
  }

  void evaluate(EpochReport& report) override {
    report.scores =
        score_layerwise(*model_, run_->inference, options_->metric,
                        {.history_error = options_->history_error ? &report.history_error : nullptr,
                         .reporter = options_->reporter});
    if (staleness_) staleness_->mark_fresh();
  }

  // Fresh histories follow from the weights, exactly, so only stale ones are written.
  PartWriter save(Checkpoint& checkpoint, bool evaluated) const override {
    if (!staleness_ || (evaluated && !has_gradients())) return nullptr;
    const HistorySnapshot snapshot(*model_, run_->inference, options_->reporter);
    checkpoint.stale_histories = !evaluated;
    GradientHistories* gradients = LayerRunner(*model_).histories_for(run_->graph())->gradients();
    if (gradients != nullptr) checkpoint.gradient_block_rows = gradients->block_rows();
    return [snapshot, gradients, evaluated, staleness = &*staleness_](const ByteSink& out) {
      if (gradients != nullptr) gradients->save(out);
      if (evaluated) return;
      snapshot.save(out);
      staleness->save(out);
    };
  }

  std::string describe() const override {
    const PartitionStats& cut = run_->partition;
    const Ranks& ranks = options_->ranks;
    return fmt::format(
        "{} clusters, {} to a batch, with {} threads; {:.1f}% of edges are cut, and histories take "
        "{}",
        cut.parts,
        std::min<int64_t>(std::max<int64_t>(options_->batch_size, ranks.size()), cut.parts),
        options_->threads, 100 * cut.edge_cut,
        readable_bytes(ranks.together().sum_of(model_->history_bytes())));
  }

  // It halves the batch size until inference and training steps really fit.
  std::string memory_advice(const Objective& objective) const override {
    const SubgraphLoader& loader = run_->loader;
    const int64_t failed = loader.grouping().options().batch_size;
    const std::string problem =
        fmt::format("the device ran out of memory with batch-size {}", failed);
    const bool on_device = model_->history_place() == Place::kDevice && model_->history_bytes() > 0;
    const std::string_view or_ram = on_device ? "; history = ram would make room too" : "";
    // A trial would wait for ranks that have not failed.
    if (options_->ranks.several()) return fmt::format("{}; lower it{}", problem, or_ram);
    for (int64_t size = failed / 2; size > 0; size /= 2) {
      if (batches_fit(loader.rebatched(size, loader.options().batching), objective))
        return fmt::format("{}; batch-size {} fits{}", problem, size, or_ram);
    }
    return fmt::format(
        "{}, and not even one cluster fits; use method gas with more than {} parts{}", problem,
        run_->partition.parts, or_ram);
  }

 private:
  bool has_gradients() const { return options_->history.gradients == true; }

  void attach(const SubgraphLoader& loader, const HistoryOptions& history) const {
    LayerRunner(*model_).attach(loader, history, run_->stores);
  }

  bool batches_fit(const SubgraphLoader& loader, const Objective& objective) const try {
    constexpr int kTriedBatches = 32;
    const KeepRunningStatistics unchanged(*model_);
    // Stands in for Adam's two moments.
    std::vector<torch::Tensor> optimizer_state;
    for (const torch::Tensor& weight : model_->parameters())
      optimizer_state.push_back(weight.new_empty({2 * weight.numel()}));

    HistoryOptions history = options_->history;
    history.buffer_size = 0;
    attach(loader, history);
    model_->infer(EvalSubgraphLoader(loader), {});
    model_->train();
    int tried = 0;
    for (Batch& batch : loader.epoch(0)) {
      if (const torch::Tensor loss = batch_loss(*model_, objective, *options_, batch);
          loss.defined()) {
        differentiate(loss, *options_);
        model_->push_gradients(batch);
      }
      if (++tried == kTriedBatches) break;
    }
    model_->zero_grad();
    return true;
  } catch (const c10::OutOfMemoryError&) {
    return false;
  }

  ScalableGNN* model_;
  const PreparedRun* run_;
  const TrainOptions* options_;
  std::optional<StalenessMonitor> staleness_;  // Only if steps pull from histories.
};

// Where a batch's halo outnumbers it, most of the backward messages would be lost.
bool gradient_histories_pay(const Sizing& run) {
  const TrainOptions& options = run.options;
  const bool left_open = !options.history.gradients.has_value() && options.batch_size == 0 &&
                         !options.batching && !options.unlabeled && options.halo_rate == 1;
  // In a deep model they come so late that it diverges.
  if (!left_open || is_deep(run.work.model) || run.cut.labeled_share < 0.5) return false;
  // In a short epoch a step is large, and they cost more than they bring unless the cut is bad.
  const int64_t halos = run.batches.all_halos * run.work.ranks;
  const int64_t least_steps = 2 * halos >= run.work.graph.edges ? kManySteps : 2 * kManySteps;
  if (halos < run.work.graph.nodes || run.batches.count < least_steps) return false;
  if (!run.accelerated()) return true;
  // Over a bus they would double the traffic that bounds a step.
  const HistoryNeeds histories(run);
  return histories.on_accelerator() && run.work.ranks == 1 &&
         run.own_nodes() * histories.float_row() <= run.work.free_device_bytes.value_or(0) / 4;
}

bool kept_sums_pay(const Sizing& run) {
  const Schema& graph = run.work.graph;
  return !run.accelerated() && run.work.ranks == 1 && !graph.feature_entries &&
         graph.node_ids() == 0 && run.options.keep_sums.value_or(run.work.batches_open);
}

// Batches of clusters, which read their halos from histories.
class Gas : public TrainingMethod {
 public:
  bool asked_for(const TrainOptions& options) const override {
    return options.refresh_error > 0 || options.history.gradients == true || options.halo_rate < 1;
  }

  std::string_view unused_notice() const override {
    return "refresh-error, gradient-histories and halo-rate have no effect unless method is gas";
  }

  bool mixes_clusters(const ModelSize& /*model*/) const override { return true; }

  bool size_batches(const Workload& work, const TrainOptions& options, const CutSizes& cut,
                    int halvings, Placement& placement) const override {
    // Fixed batches are far quicker to read, and have the batch statistics that inference will
    // have. But they cannot leave out the clusters without labels.
    const bool fixed =
        (placement.rows_on_disk() || work.model.batch_statistics) && cut.labeled_share >= 0.5;
    placement.batching = options.batching.value_or(fixed ? Batching::kFixed : Batching::kBalanced);

    if (placement.rows_on_disk())
      return size_cluster_batches(work, options, cut, {}, halvings, placement);
    return size_cluster_batches(work, options, cut, usual_batches(work), halvings, placement);
  }

  StepNeeds needs(const Sizing& run) const override {
    const auto& [work, options, cut, batches, placement] = run;
    const HistoryNeeds histories(run);
    const int64_t gradient_row = histories.gradient_rows(1) > 0 ? histories.float_row() : 0;
    const auto [own, halo, edges] = batches.largest;
    // From a disk, the next batch's halo is read ahead.
    int64_t held = (placement.histories_on_disk ? 2 : 1) * halo * histories.float_row();
    // A leaf and its gradient for each halo, and what one owner collects.
    if (gradient_row > 0)
      held += (gradient_row * ((2 * halo) + own)) + (3 * histories.widest_row() * halo);

    const double learning = placement.batching == Batching::kBalanced ? cut.labeled_share : 1;
    const bool saved_fresh =
        options.eval_every > 0 && options.checkpoint_every % options.eval_every == 0;
    // A refresh takes batches of its own while training's wait.
    return {
        .steps = held_part(batches.count, learning),
        .batches = cluster_batch_needs(run, ClusterSteps{held, options.refresh_error > 0 ? 2 : 1}),
        .store = histories.gradient_item(),
        .saved_bytes = (saved_fresh ? 0 : cut.shared_nodes * histories.stored_row()) +
                       (histories.gradient_rows(work.graph.nodes) * histories.float_row()),
        .feature_reads = batches.all_halos,
        .gradient_row_bytes = gradient_row};
  }

  std::vector<Improvement> improvements(const Sizing& run) const override {
    std::vector<Improvement> all;
    if (run.placement.anything_on_disk()) return all;
    if (gradient_histories_pay(run)) all.emplace_back([](Placement& p) { p.gradients = true; });
    std::ranges::copy(TrainingMethod::improvements(run), std::back_inserter(all));
    if (kept_sums_pay(run)) all.emplace_back([](Placement& p) { p.keep_sums = true; });
    return all;
  }

  void record(const Placement& placement, TrainOptions& options) const override {
    options.batch_size = placement.batch_size;
    if (options.eval_clusters == 0) options.eval_clusters = placement.eval_clusters;
    // With gradient histories, a cluster without labels still has gradients to pass on.
    if (!options.unlabeled && placement.batching == Batching::kBalanced && !placement.gradients)
      options.unlabeled = options.eval_every == 1 ? Unlabeled::kSkip : Unlabeled::kRefresh;
  }

  std::unique_ptr<MethodRun> attach(ScalableGNN& model, const PreparedRun& run) const override {
    return std::make_unique<GasRun>(model, run);
  }
};

// One cluster has no halo, and so needs no history.
class FullBatch final : public Gas {
 public:
  TrainOptions with_defaults(TrainOptions options, const Problem& /*problem*/) const override {
    options.parts = options.batch_size = 1;
    return options;
  }

  void record(const Placement& /*placement*/, TrainOptions& /*options*/) const override {}
};

}  // namespace

const TrainingMethod& gas_method() {
  static const Gas method;
  return method;
}

const TrainingMethod& full_batch_method() {
  static const FullBatch method;
  return method;
}

}  // namespace hindsight
