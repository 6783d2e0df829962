#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/engine/learn/evaluation.h>
#include <hindsight/engine/learn/learner.h>
#include <hindsight/engine/methods/sample_sizes.h>
#include <hindsight/engine/methods/training_method.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/engine/model/mode_scope.h>
#include <hindsight/engine/model/neighborhood_pass.h>
#include <hindsight/engine/plan/batch_needs.h>
#include <hindsight/engine/prepare/prepared_run.h>
#include <hindsight/engine/ranks/exchange_needs.h>
#include <hindsight/kernels/front.h>

namespace hindsight {

namespace {

// Such a pass needs histories, although the samples do not.
bool evaluates_layerwise(const TrainOptions& options) {
  return options.eval_every > 0 && options.eval_method == EvalMethod::kLayerwise;
}

class NeighborRun final : public MethodRun {
 public:
  NeighborRun(ScalableGNN& model, const PreparedRun& run)
      : model_(&model),
        run_(&run),
        options_(&run.options()),
        samples_(run.loader, options_->batch_size, options_->sampling),
        within_reach_(little_is_within_reach()) {
    attach();
  }

  void start(const OpenCheckpoint* /*resumed*/) override {
    if (!model_->attached_to(run_->loader)) attach();
  }

  void train(Learner& learner, EpochReport& report) override {
    const int64_t steps = steps_in_epoch(*options_, samples_.num_batches());
    report.loss = learner.run_epoch(
        report.epoch, steps,
        options_->sample_ahead
            ? samples_.epoch_ahead(report.epoch, steps, run_->resources.disk, options_->reporter)
            : samples_.epoch(report.epoch));
  }

  void evaluate(EpochReport& report) override {
    if (!evaluates_layerwise(*options_)) {
      report.scores = score_samples();
    } else if (within_reach_) {
      report.scores = score_within_reach();
    } else {
      report.scores = score_layerwise(*model_, run_->inference, options_->metric,
                                      {.reporter = options_->reporter});
    }
  }

  std::vector<int32_t> fixed_settings() const override {
    return {static_cast<int32_t>(options_->batch_size)};
  }

  std::string describe() const override {
    return fmt::format("samples of {} seed nodes and fan-out {}, with {} threads",
                       options_->batch_size, fmt::join(options_->sampling.fanout, ","),
                       options_->threads);
  }

  std::string memory_advice(const Objective& /*objective*/) const override {
    return fmt::format(
        "the device ran out of memory; lower batch-size from {} seed nodes, or fanout from {}, or "
        "eval-clusters from {}",
        options_->batch_size, fmt::join(options_->sampling.fanout, ","), options_->eval_clusters);
  }

 private:
  std::vector<NodeId> scored_nodes() const {
    return run_->inputs.task->evaluation_seeds(run_->graph());
  }

  NeighborhoodPass pass_within_reach() const {
    return {
        *model_, run_->inference, options_->history.type,
        [](int64_t rows, int64_t width, RowType type) { return packed_store(rows, width, type); }};
  }

  // Such a pass keeps its rows in RAM, where the histories would have been. Separate graphs and
  // other ranks need those.
  bool little_is_within_reach() const {
    constexpr double kLargestShare = 0.6;
    const bool in_plain_ram = !run_->placement.anything_on_disk() && !options_->accelerator &&
                              !options_->history.make_store;
    return evaluates_layerwise(*options_) && in_plain_ram && !options_->ranks.several() &&
           !run_->val && !run_->test &&
           pass_within_reach().share_of_rows(scored_nodes()) <= kLargestShare;
  }

  SplitScores score_within_reach() const {
    const auto scorer = run_->inputs.task->scorer(run_->graph(), options_->metric);
    const auto add = [&](const Batch& batch, const at::Tensor& rows) { scorer->add(batch, rows); };
    pass_within_reach().run(scored_nodes(), {.on_output = add, .reporter = options_->reporter});
    return scorer->finish();
  }

  void attach() const {
    if (!run_->placement.reads.histories || within_reach_) {
      model_->attach(samples_);
      return;
    }
    HistoryOptions history = options_->history;
    history.gradients = false;
    LayerRunner(*model_).attach(run_->loader, history, run_->stores);
  }

  SplitScores score_samples() const {
    const ModeScope evaluating(*model_, /*training=*/false);
    const at::NoGradGuard no_gradients;
    const auto scorer = run_->inputs.task->scorer(run_->graph(), options_->metric);
    // Seeds in order share many neighbours, but are no fair sample for batch statistics.
    std::vector<NodeId> seeds = scored_nodes();
    if (model_->uses_batch_statistics()) Random(RandomKey().with("scored seeds")).shuffle(seeds);
    const int64_t size = samples_.options().batch_size;
    const int64_t total = (std::ssize(seeds) + size - 1) / size;
    int64_t done = 0;
    for (Batch& batch : samples_.batches(std::move(seeds))) {
      if (!batch.empty()) scorer->add(batch, widened(model_->forward(batch)));
      options_->reporter.progress("evaluation", ++done, total);
    }
    return scorer->finish();
  }

  ScalableGNN* model_;
  const PreparedRun* run_;
  const TrainOptions* options_;
  NeighborLoader samples_;
  bool within_reach_;  // Whether evaluation computes only what the scored nodes depend on.
};

// A sample as it is drawn, before its layers are cut from it.
int64_t drawn_sample_bytes(const Sizing& run) {
  const int64_t attributes = run.work.model.reads_attributes ? run.work.graph.attribute_width : 0;
  return (24 * run.batches.sampled_nodes()) +
         ((8 + (4 * attributes)) * run.batches.sample.front().edges);
}

PlanItem sampled_batch_needs(const Sizing& run) {
  const auto& [work, options, cut, batches, placement] = run;
  const Schema& graph = work.graph;
  const int64_t nodes = batches.sampled_nodes();
  const int64_t tensors =
      work.model.sampled_step(batches.sample).training + embedding_step_bytes(run, nodes).training;
  const int64_t edges = sample_adjacency_bytes(run);
  const int64_t features = graph.batch_feature_bytes(nodes);
  // An induced subgraph takes a list for each node, and then one graph of them all.
  const int64_t induced =
      options.sampling.induced ? nodes * (128 + (4 * graph.topology_bytes() / graph.nodes)) : 0;
  // Each worker holds a sample and its sets of nodes, and there is a queue behind the workers.
  const int64_t ahead = prefetched_batches(options, placement).value_or(1);
  const int64_t drawing =
      std::max<int64_t>(ahead, 1) * (drawn_sample_bytes(run) + induced + (graph.nodes / 2));
  const int64_t host = drawing + ((1 + (2 * ahead)) * edges) + (12 * work.training_nodes) +
                       (features * (features_in_place(run) ? 1 : 2 + ahead));
  if (!run.accelerated()) return {.name = "batches", .ram_bytes = host + tensors};
  return {"batches", tensors + (3 * (edges + features)), host};
}

// Batches of seed nodes, each with a sample of its neighbourhood.
class Neighbor final : public TrainingMethod {
 public:
  bool asked_for(const TrainOptions& options) const override {
    return !options.sampling.fanout.empty() || options.sampling.replace ||
           options.sampling.induced || options.seeds_per_batch > 0 || options.sample_ahead ||
           options.eval_method == EvalMethod::kSampled;
  }

  std::string_view unused_notice() const override {
    return "the sampling options have no effect unless method is neighbor";
  }

  TrainOptions with_defaults(TrainOptions options, const Problem& problem) const override {
    std::vector<int64_t>& fanout = options.sampling.fanout;
    // With few labels an epoch is short, and a narrow sample costs accuracy that no later one
    // regains.
    if (fanout.empty()) fanout = {problem.has_few_labels() && problem.layers <= 3 ? 15 : 5};
    if (fanout.size() == 1) fanout.resize(problem.layers, int64_t{fanout.front()});
    if (std::ssize(fanout) != problem.layers) {
      throw InputError(
          "fanout has {} values, but the model has {} layers; give one, or one for each",
          fanout.size(), problem.layers);
    }
    if (options.batch_size == 0) options.batch_size = options.seeds_per_batch;
    return options;
  }

  // The histories of separate graphs go where the training graph's are.
  ReadPattern reads(const Workload& work, const TrainOptions& options) const override {
    return {.histories = evaluates_layerwise(options) || !work.scored.empty(),
            .anywhere = true,
            .foreseen = options.sample_ahead};
  }

  int64_t asked_clusters(const TrainOptions& options) const override {
    return options.eval_clusters;
  }

  int64_t tried_clusters(const TrainOptions& options) const override {
    return evaluates_layerwise(options) ? options.eval_clusters : 0;
  }

  // Samples mix classes by themselves, but batch statistics need mixed batches in inference too.
  bool mixes_clusters(const ModelSize& model) const override { return model.batch_statistics; }

  SampleSizes sample_sizes(const Workload& work, const TrainOptions& options,
                           const SurveyedEdges* edges) const override {
    SampleSizes sizes = estimated_samples(work.graph, options.sampling);
    if (edges != nullptr) {
      // Real samples need every node's edges, so the first rank alone draws them.
      sizes = options.ranks.first() ? measured_samples(edges->all, work.graph, edges->training,
                                                       options.sampling, edges->memory)
                                    : nullptr;
      sizes = largest_on_any(options.ranks, std::move(sizes), std::ssize(options.sampling.fanout));
    }
    // An induced subgraph is that of all ranks' seeds.
    return [sizes, ranks = options.sampling.induced ? 1 : work.ranks,
            known = std::make_shared<std::map<int64_t, std::vector<BatchShape>>>()](int64_t seeds) {
      if (!known->contains(seeds)) (*known)[seeds] = sizes((seeds + ranks - 1) / ranks);
      return known->at(seeds);
    };
  }

  bool size_batches(const Workload& work, const TrainOptions& options, const CutSizes& cut,
                    int halvings, Placement& placement) const override {
    const bool clusters_shrink =
        TrainingMethod::size_batches(work, options, cut, halvings, placement);
    placement.seeds = options.batch_size;
    if (placement.seeds > 0) return clusters_shrink;
    const int64_t usual =
        std::clamp<int64_t>(work.training_nodes / 16, 64, int64_t{1024} * work.ranks);
    placement.seeds = std::max<int64_t>(usual >> halvings, 1);
    return clusters_shrink || placement.seeds > 1;
  }

  StepNeeds needs(const Sizing& run) const override {
    const int64_t seeds = run.placement.seeds;
    const int64_t most_steps = (run.work.training_nodes / seeds) + 1;
    PlanItem batches = sampled_batch_needs(run);
    if (run.placement.reads.histories) {  // Samples and layer-wise inference take turns.
      const PlanItem inference = cluster_batch_needs(run);
      batches.device_bytes = std::max(batches.device_bytes, inference.device_bytes);
      batches.ram_bytes = std::max(batches.ram_bytes + kept_batch_bytes(run), inference.ram_bytes);
    }
    return {.steps = (run.work.training_nodes + seeds - 1) / seeds,
            .batches = batches,
            .store = {.name = "samples drawn ahead",
                      .disk_bytes =
                          run.options.sample_ahead ? most_steps * drawn_sample_bytes(run) : 0},
            .feature_reads = most_steps * run.batches.sampled_nodes()};
  }

  // Its clusters serve only inference, and are sized for that.
  std::vector<Improvement> improvements(const Sizing& /*run*/) const override { return {}; }

  void record(const Placement& placement, TrainOptions& options) const override {
    options.batch_size = placement.seeds;
    options.eval_clusters = placement.batch_size;
  }

  std::unique_ptr<MethodRun> attach(ScalableGNN& model, const PreparedRun& run) const override {
    return std::make_unique<NeighborRun>(model, run);
  }
};

}  // namespace

const TrainingMethod& neighbor_method() {
  static const Neighbor method;
  return method;
}

}  // namespace hindsight
