#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/core/timers.h>
#include <hindsight/engine/probes/absent_weights.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/evaluation.h>
#include <hindsight/engine/train/run_checkpoint.h>
#include <hindsight/engine/model/history_snapshot.h>
#include <hindsight/engine/schema.h>
#include <hindsight/engine/plan/kept_cut.h>
#include <hindsight/engine/probes/lipschitz_probe.h>
#include <hindsight/engine/loss.h>
#include <hindsight/engine/learn/optimizer.h>
#include <hindsight/engine/option_checks.h>
#include <hindsight/engine/out_of_memory.h>
#include <hindsight/engine/ranks/agreement.h>
#include <hindsight/engine/train/run_counters.h>
#include <hindsight/engine/embeddings/embedding_rows.h>
#include <hindsight/engine/ranks/threads.h>
#include <hindsight/engine/trainer.h>
#include <hindsight/engine/prepare/prepared_run.h>
#include <hindsight/engine/learn/training_state.h>
#include <hindsight/engine/learn/learner.h>
#include <hindsight/engine/embeddings/vocabulary.h>
#include <hindsight/kernels/precision_scope.h>

namespace hindsight {
namespace {

// Everything that can be refused before the graph is cut, which may take minutes.
template <typename Data>
void check_run(const ScalableGNN* model, const Data& data, TrainOptions& options) {
  if (model == nullptr) throw InputError("Trainer: the model is null");
  validate(options);
  check_trainable(data);
  check_options_suit(data, options);
  const InputWidths widths = input_widths_of(data);
  require_attributes(data.name, widths.attributes, model->edge_rules());
  for (const auto& other : {data.val_data, data.test_data}) {
    if (other)
      require_same_inputs(other->name, input_widths_of(*other), widths, model->edge_rules());
  }
  make_optimizer(*model, options);
  use_threads(options);
  if (!options.ranks.any(absent_bytes(*model) > 0)) copy_from_first_rank(*model, options.ranks);
}

template <typename Data>
TrainingData checked_and_prepared(ScalableGNN* model, Data data, TrainOptions options) {
  check_run(model, data, options);
  return prepare_for_training(*model, std::move(data), std::move(options));
}

void keep_cuts(Checkpoint& checkpoint, const TrainingData& data) {
  const ClusteredGraph& trained = *data.loader.graph();
  keep_cut(checkpoint, training_cut(data.options), trained.clusters, trained.user_ids);
  const auto keep_separate = [&](const std::string& name, const ClusteredGraph& graph) {
    keep_cut(checkpoint, separate_cut(name, graph.num_nodes(), data.batches, data.options),
             graph.clusters, graph.user_ids);
  };
  if (data.val) keep_separate("val", *data.val->graph());
  if (data.test) keep_separate("test", *data.test->graph());
}

template <typename Data>
void require_training_nodes(const Data& data) {
  if (!data.splits.train.empty()) return;
  throw InputError(
      "{} has no labelled training nodes; give it labels (y.npy, or for tables "
      "--label-column or --labels) and a training split",
      data.name);
}

int64_t width_with_table(int64_t features, int64_t ids, const TrainOptions& options) {
  validate(options);
  return features + (options.embedding.dim * ids_per_node(features, ids));
}

}  // namespace

void check_trainable(const Dataset& data) {
  check_runnable(data);
  require_training_nodes(data);
}

void check_trainable(const GraphSource& source) { require_training_nodes(source); }

int64_t input_width(const Dataset& data, const TrainOptions& options) {
  return width_with_table(data.features.width, data.id_features.width, options);
}

int64_t input_width(const GraphSource& source, const TrainOptions& options) {
  return width_with_table(source.feature_width, source.id_features.width, options);
}

RunPlan plan_run(ScalableGNN& model, const GraphSource& source, const TrainOptions& options,
                 Forecast kind) {
  TrainOptions checked = options;
  check_run(&model, source, checked);
  return plan_training(model, source, std::move(checked), kind);
}

class Trainer::Run {
 public:
  template <typename Data>
  Run(std::shared_ptr<ScalableGNN> model, Data data, TrainOptions options)
      : model_(std::move(model)),
        data_(checked_and_prepared(model_.get(), std::move(data), std::move(options))),
        options_(data_.options),
        inference_(data_.loader),
        loss_(make_loss(options_, *data_.loader.graph())) {
    if (options_.method == Method::kNeighbor)
      samples_.emplace(data_.loader, options_.batch_size, options_.sampling);
    if (options_.ranks.several())
      require_same(options_.ranks, "labels or splits",
                   "the fingerprint " + describe_trained_graph(data_).fingerprint);
    attach();
    if (model_->attached_to(data_.loader)) options_.history.place = model_->history_place();
  }

  PrecisionScope precision() const { return {options_.precision, data_.loader.device()}; }
  // Smaller training batches need not help here, so the advice is another.
  template <typename Inference>
  std::invoke_result_t<Inference> on_other_graph(const Inference& inference) const try {
    const PrecisionScope scope = precision();
    return inference();
  } catch (const c10::OutOfMemoryError&) {
    throw Error("{}", scoring_memory_advice(options_));
  }

  TrainResult fit();
  EvalSubgraphLoader loader_for(Dataset other) const {
    return prepare_for_scoring(std::move(other), data_);
  }
  std::optional<Scores> score_all(const EvalSubgraphLoader& loader) const {
    return on_other_graph([&] {
      return score_splits(*model_, loader, options_.metric, {.reporter = options_.reporter}).test;
    });
  }

 private:
  friend class Trainer;

  // Samples need no histories, but layer-wise evaluation does, and other graphs' go where these
  // are.
  void attach() const {
    if (samples_ && !evaluates_layerwise(options_) && !data_.val && !data_.test) {
      model_->attach(*samples_);
      return;
    }
    HistoryOptions history = options_.history;
    if (samples_) history.gradients = false;
    model_->attach(data_.loader, history);
  }
  TrainResult run_epochs();
  void start(TrainingState& state, const TrainedGraph& graph);
  TrainingSteps::Epoch batches_of(int64_t epoch) const;
  void train(EpochReport& report, const TrainingState& state, Replicas* replicas);
  void evaluate(EpochReport& report);
  void save(const TrainingState& state, const TrainedGraph& graph, bool histories_are_fresh) const;

  std::shared_ptr<ScalableGNN> model_;
  TrainingData data_;
  TrainOptions& options_;
  EvalSubgraphLoader inference_;
  Loss loss_;
  std::optional<NeighborLoader> samples_;
  std::optional<StalenessMonitor> staleness_;  // While it fits, if steps pull from histories.
};

TrainResult Trainer::Run::fit() {
  try {
    return run_epochs();
  } catch (const c10::OutOfMemoryError&) {  // NOLINT(bugprone-empty-catch): handled below
  }
  // Outside the handler, where the optimiser and the failed batch have given their memory back.
  throw Error("{}", out_of_memory_advice(*model_, data_.loader, options_, loss_));
}

TrainResult Trainer::Run::run_epochs() {
  // A second fit must not inherit the gradients of the first.
  if (!model_->attached_to(data_.loader) || options_.history.gradients == true) attach();
  if (!samples_ && options_.ranks.any(model_->history_bytes() > 0))
    staleness_.emplace(*model_, inference_, options_);
  const bool checkpoints = !options_.checkpoint.empty();
  const TrainedGraph graph = checkpoints ? describe_trained_graph(data_) : TrainedGraph();
  TrainingState state(*model_, data_.loader.graph()->table, options_);
  start(state, graph);
  std::optional<Replicas> replicas;
  if (options_.ranks.several()) replicas.emplace(*model_, options_.ranks);

  while (!state.finished()) {
    EpochReport report = state.begin_epoch();
    const auto due = [&, epoch = report.epoch](int64_t every) {
      return every > 0 && (epoch % every == 0 || epoch == options_.epochs);
    };
    train(report, state, replicas ? &*replicas : nullptr);
    if (due(options_.eval_every)) {
      const WeightAverage::Applied averaged(state.average());
      evaluate(report);
    }
    state.end_epoch(report);
    // First, so that an epoch which a checkpoint holds has always been reported.
    if (options_.on_epoch) options_.on_epoch(report);
    if (checkpoints && (due(options_.checkpoint_every) || state.finished())) {
      save(state, graph, due(options_.eval_every));
    }
    if (options_.after_epoch) options_.after_epoch(report);
  }
  data_.resources.warn_if_exceeded(options_.reporter);
  return state.finish();
}

// Resumes if there is anything to resume, and fills the histories.
void Trainer::Run::start(TrainingState& state, const TrainedGraph& graph) {
  ByteSource saved;
  bool stale = false;
  std::optional<int64_t> gradient_block_rows;
  if (!options_.resume || !std::filesystem::exists(options_.checkpoint)) {
    require_same_checkpoint(options_.ranks, nullptr);
  } else {
    const OpenCheckpoint found = open_checkpoint(options_.checkpoint, data_.resources.disk);
    require_same_checkpoint(options_.ranks, &found.contents);
    if (found.contents.graph.fingerprint != graph.fingerprint) {
      throw InputError(
          "{} was trained on other data, or with another split, partition, batch size or history "
          "type; resume it with its own, or start a new run",
          options_.checkpoint.string());
    }
    state.restore(found);
    saved = found.histories;
    stale = found.contents.stale_histories;
    gradient_block_rows = found.contents.gradient_block_rows;
    options_.reporter.notice(fmt::format("resuming after epoch {}", state.epochs_done()));
  }
  if (state.finished() || !staleness_) return;
  if (saved) {
    const HistorySnapshot snapshot(*model_, inference_, options_.reporter);
    snapshot.restore_gradients(saved, gradient_block_rows);
    if (stale) {
      snapshot.restore(saved);
      staleness_->restore(saved);
      return;
    }
  }
  const WeightAverage::Applied as_evaluated(state.average());
  const PrecisionScope scope = precision();
  model_->infer(inference_, {.reporter = options_.reporter});
}

TrainingSteps::Epoch Trainer::Run::batches_of(int64_t epoch) const {
  int64_t steps = samples_ ? samples_->num_batches() : data_.loader.plan().num_batches();
  if (options_.max_steps > 0) steps = std::min(steps, options_.max_steps);
  if (!samples_) return {epoch, steps, data_.loader.epoch(epoch)};
  if (!options_.sample_ahead) return {epoch, steps, samples_->epoch(epoch)};
  return {epoch, steps,
          samples_->epoch_ahead(epoch, steps, data_.resources.disk, options_.reporter)};
}

void Trainer::Run::train(EpochReport& report, const TrainingState& state, Replicas* replicas) {
  const RunCounters before = RunCounters::of(*model_, data_);
  {
    const Stopwatch watch;
    const PhaseTimer timer(report.profile);
    TrainingSteps::Epoch epoch = batches_of(report.epoch);
    epoch.optimizer = &state.optimizer();
    if (state.table()) epoch.table = &state.table()->optimizer();
    epoch.average = state.average();
    epoch.replicas = replicas;
    if (replicas != nullptr) epoch.class_weights = weights_in_mean(options_, *data_.loader.graph());
    if (staleness_) epoch.staleness = &*staleness_;
    report.loss = TrainingSteps(*model_, options_, loss_).run(std::move(epoch));
    if (state.table()) data_.loader.graph()->table->home().synchronize();
    if (staleness_) report.staleness = staleness_->end_epoch();
    report.train_seconds = watch.seconds();
  }
  RunCounters::of(*model_, data_).report_since(before, options_.ranks, report);
}

void Trainer::Run::evaluate(EpochReport& report) {
  const Ranks& ranks = options_.ranks;
  const int64_t exchanged = ranks.traffic().exchanged_bytes;
  const Stopwatch watch;
  if (const PrecisionScope scope = precision(); samples_ && !evaluates_layerwise(options_)) {
    report.scores = score_splits(*model_, *samples_, options_.metric, options_.reporter);
  } else {
    const bool measures = options_.history_error && !samples_;
    report.scores = score_splits(*model_, inference_, options_.metric,
                                 {.history_error = measures ? &report.history_error : nullptr,
                                  .reporter = options_.reporter});
    if (staleness_) staleness_->mark_fresh();
  }
  if (data_.val) report.scores.val = score_all(*data_.val);
  if (data_.test) report.scores.test = score_all(*data_.test);
  report.eval_exchanged_bytes = ranks.sum_of(ranks.traffic().exchanged_bytes - exchanged);
  report.eval_seconds = watch.seconds();
}

// Fresh histories follow from the weights, exactly, so only stale ones are written.
void Trainer::Run::save(const TrainingState& state, const TrainedGraph& graph,
                        bool histories_are_fresh) const {
  std::function<void(const ByteSink&)> table;
  if (state.table()) table = [&](const ByteSink& out) { state.table()->save(out); };
  std::function<void(const ByteSink&)> histories;
  Checkpoint checkpoint = state.checkpoint(graph);
  keep_cuts(checkpoint, data_);
  checkpoint.stale_histories = staleness_ && !histories_are_fresh;
  if (checkpoint.stale_histories || (staleness_ && options_.history.gradients == true)) {
    const HistorySnapshot snapshot(*model_, inference_, options_.reporter);
    checkpoint.gradient_block_rows = snapshot.gradient_block_rows();
    histories = [&, snapshot](const ByteSink& out) {
      snapshot.save_gradients(out);
      if (!checkpoint.stale_histories || !staleness_) return;
      snapshot.save(out);
      staleness_->save(out);
    };
  }
  if (options_.ranks.first()) {
    write_checkpoint(options_.checkpoint, data_.resources.disk, checkpoint, histories, table);
  } else {  // In the file's order, they send their rows to the first.
    for (const auto& part : {table, histories}) {
      if (part) part([](std::span<const std::byte>) {});
    }
  }
  options_.ranks.barrier();
}

Trainer::Trainer(std::shared_ptr<ScalableGNN> model, Dataset data, TrainOptions options)
    : run_(std::make_unique<Run>(std::move(model), std::move(data), std::move(options))) {}
Trainer::Trainer(std::shared_ptr<ScalableGNN> model, GraphSource source, TrainOptions options)
    : run_(std::make_unique<Run>(std::move(model), std::move(source), std::move(options))) {}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

TrainResult Trainer::fit() { return run_->fit(); }

torch::Tensor Trainer::predict() {
  const PrecisionScope scope = run_->precision();
  return run_->model_->infer(run_->inference_);
}

torch::Tensor Trainer::predict(Dataset other) {
  other.labels = {};
  other.splits = {};
  const EvalSubgraphLoader loader = run_->loader_for(std::move(other));
  return run_->on_other_graph([&] { return run_->model_->infer(loader); });
}

Scores Trainer::score(Dataset other) {
  const std::string name = other.name;
  std::optional<Scores> scores;
  if (!other.labels.values.empty()) scores = run_->score_all(run_->loader_for(std::move(other)));
  if (!scores) throw InputError("{} has no labelled nodes to score", name);
  return *scores;
}

std::vector<std::optional<double>> Trainer::lipschitz_estimates() {
  return LipschitzProbe::estimate(*run_->model_, run_->inference_);
}

const TrainOptions& Trainer::options() const { return run_->options_; }
const PartitionStats& Trainer::partition() const { return run_->data_.partition; }
const std::shared_ptr<EmbeddingTable>& Trainer::table() const {
  return run_->data_.loader.graph()->table;
}

}  // namespace hindsight
