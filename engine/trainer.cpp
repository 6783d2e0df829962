#include <utility>

#include <hindsight/core/timers.h>
#include <hindsight/engine/graph/remote_features.h>
#include <hindsight/engine/learn/evaluation.h>
#include <hindsight/engine/learn/learner.h>
#include <hindsight/engine/learn/weight_layout.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/engine/probes/lipschitz_probe.h>
#include <hindsight/engine/ranks/agreement.h>
#include <hindsight/engine/train/run_checkpoint.h>
#include <hindsight/engine/train/run_request.h>
#include <hindsight/engine/trainer.h>
#include <hindsight/kernels/precision_scope.h>
#include <hindsight/runtime/device_profile.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

namespace {

PreparedRun checked_and_prepared(ScalableGNN* model, GraphSource source, TrainOptions options) {
  const RunRequest request = checked_request(model, source, std::move(options));
  return prepare_for_training(*model, std::move(source), request);
}

// What this process has cached, read, written and exchanged so far.
EpochReport counters_of(const ScalableGNN& model, const PreparedRun& run) {
  const ClusteredGraph& graph = run.graph();
  const DiskTraffic disk = run.resources.disk->traffic();
  EpochReport counters{.cache = model.history_cache_counts(),
                       .disk_read_bytes = disk.read_bytes,
                       .disk_written_bytes = disk.written_bytes,
                       .traffic = ranks_of(graph).together().traffic()};
  counters.cache += graph.features->cache_counts();
  if (wiring_of(graph).vectors) counters.cache += wiring_of(graph).vectors->home().cache_counts();
  if (wiring_of(graph).remote_features)
    counters.remote_cache = wiring_of(graph).remote_features->cache_counts();
  return counters;
}

std::vector<int64_t*> counts_in(EpochReport& report) {
  return {&report.cache.requests,          &report.cache.hits,
          &report.remote_cache.requests,   &report.remote_cache.hits,
          &report.disk_read_bytes,         &report.disk_written_bytes,
          &report.traffic.exchanged_bytes, &report.traffic.reduced_bytes};
}

}  // namespace

int64_t input_width(const Dataset& data, const TrainOptions& options) {
  return input_width(GraphSource{.feature_width = data.features.width,
                                 .id_features = {.width = data.id_features.width}},
                     options);
}

int64_t input_width(const GraphSource& source, const TrainOptions& options) {
  validate(options);
  return schema_of(source, options).input_width();
}

RunPlan plan_run(ScalableGNN& model, const GraphSource& source, const TrainOptions& options,
                 Forecast kind) {
  return forecast_training(model, source, checked_request(&model, source, options), kind);
}

struct Trainer::Run {
  Run(std::shared_ptr<ScalableGNN> trained, GraphSource source, TrainOptions asked)
      : model(std::move(trained)),
        prepared(checked_and_prepared(model.get(), std::move(source), std::move(asked))),
        options(prepared.options()),
        objective(prepared.inputs.task->objective(prepared.graph(), options)),
        method(method_named(options.method).attach(*model, prepared)),
        checkpoint(prepared, *method) {
    if (options.ranks.several())
      require_same(options.ranks, "labels or splits",
                   "the fingerprint " + checkpoint.fingerprint());
  }

  PrecisionScope precision() const { return {options.precision, prepared.loader.device()}; }

  // Smaller training batches need not help here, so the advice is another.
  template <typename Inference>
  std::invoke_result_t<Inference> on_other_graph(const Inference& inference) const try {
    const PrecisionScope scope = precision();
    return inference();
  } catch (const c10::OutOfMemoryError&) {
    throw Error(
        "the device ran out of memory on a second graph; for a set of small graphs lower "
        "eval-graphs from {}, and for one large graph lower batch-size (under neighbor, "
        "eval-clusters) from {} or set history to ram",
        options.eval_graphs, prepared.placement.batch_size);
  }

  std::optional<Scores> score_all(const EvalSubgraphLoader& loader) const {
    return on_other_graph([&] {
      return score_layerwise(*model, loader, options.metric, {.reporter = options.reporter}).test;
    });
  }

  TrainResult run_epochs();
  void start(TrainingState& state);
  void train(Learner& learner, EpochReport& report) const;
  void evaluate(EpochReport& report) const;

  std::shared_ptr<ScalableGNN> model;
  const PreparedRun prepared;
  const TrainOptions& options;
  Objective objective;
  std::unique_ptr<MethodRun> method;
  RunCheckpoint checkpoint;
};

TrainResult Trainer::Run::run_epochs() {
  // The optimiser's state follows the weights, which the user may have moved since.
  LayerRunner(*model).adopt(prepared.loader.options());
  const WeightsByFeature layout(*model, prepared.trained.schema);
  TrainingState state(*model, prepared.inputs.vectors, *prepared.inputs.task, options);
  start(state);
  Learner learner(*model, objective, options, state);

  while (!state.finished()) {
    EpochReport report = state.begin_epoch();
    const auto due = [&, epoch = report.epoch](int64_t every) {
      return every > 0 && (epoch % every == 0 || epoch == options.epochs);
    };
    train(learner, report);
    if (due(options.eval_every)) {
      const WeightAverage::Applied averaged(state.average());
      evaluate(report);
    }
    state.end_epoch(report);
    // First, so that an epoch which a checkpoint holds has always been reported.
    if (options.on_epoch) options.on_epoch(report);
    if (!options.checkpoint.empty() && (due(options.checkpoint_every) || state.finished()))
      checkpoint.save(state, due(options.eval_every));
    if (options.after_epoch) options.after_epoch(report);
  }
  prepared.resources.warn_if_exceeded(options.reporter);
  return state.finish();
}

void Trainer::Run::start(TrainingState& state) {
  const std::optional<OpenCheckpoint> resumed = checkpoint.resume(state);
  if (state.finished()) return;
  const WeightAverage::Applied as_evaluated(state.average());
  const PrecisionScope scope = precision();
  method->start(resumed ? &*resumed : nullptr);
}

void Trainer::Run::train(Learner& learner, EpochReport& report) const {
  EpochReport before = counters_of(*model, prepared);
  const auto on_device = options.profile && options.accelerator
                             ? std::make_unique<DeviceProfile>(*options.accelerator)
                             : nullptr;
  {
    const Stopwatch watch;
    const PhaseTimer::Listener listener = [&](Phase phase) { on_device->enter(phase); };
    const PhaseTimer timer(report.profile, process_seconds, on_device ? &listener : nullptr);
    method->train(learner, report);
    report.train_seconds = watch.seconds();
  }
  if (on_device) on_device->finish(report.profile);
  EpochReport after = counters_of(*model, prepared);
  const std::vector<int64_t*> counts = counts_in(report);
  for (size_t i = 0; i < counts.size(); ++i)
    *counts[i] = *counts_in(after)[i] - *counts_in(before)[i];
  options.ranks.together().sum_each(counts);
  const double waited = (after.traffic - before.traffic).wait_seconds;
  report.traffic.wait_seconds = options.ranks.together().sum_of(waited) / options.ranks.size();
}

void Trainer::Run::evaluate(EpochReport& report) const {
  const Ranks& ranks = options.ranks;
  const int64_t exchanged = ranks.together().traffic().exchanged_bytes;
  const Stopwatch watch;
  {
    const PrecisionScope scope = precision();
    method->evaluate(report);
  }
  if (prepared.val) report.scores.val = score_all(*prepared.val);
  if (prepared.test) report.scores.test = score_all(*prepared.test);
  report.eval_exchanged_bytes =
      ranks.together().sum_of(ranks.together().traffic().exchanged_bytes - exchanged);
  report.eval_seconds = watch.seconds();
}

Trainer::Trainer(std::shared_ptr<ScalableGNN> model, GraphSource source, TrainOptions options)
    : run_(std::make_unique<Run>(std::move(model), std::move(source), std::move(options))) {}

Trainer::Trainer(std::shared_ptr<ScalableGNN> model, Dataset data, TrainOptions options)
    : Trainer(std::move(model), as_source(std::move(data), /*for_one_run=*/true),
              std::move(options)) {}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

TrainResult Trainer::fit() {
  try {
    return run_->run_epochs();
  } catch (const c10::OutOfMemoryError&) {  // NOLINT(bugprone-empty-catch): handled below
  }
  // Outside the handler, where the optimiser and the failed batch have given their memory back.
  throw Error("{}", run_->method->memory_advice(run_->objective));
}

torch::Tensor Trainer::predict() {
  const PrecisionScope scope = run_->precision();
  return run_->model->infer(run_->prepared.inference);
}

torch::Tensor Trainer::predict(Dataset other) {
  other.labels = {};
  other.splits = {};
  const EvalSubgraphLoader loader =
      prepare_for_scoring(*run_->model, std::move(other), run_->prepared);
  return run_->on_other_graph([&] { return run_->model->infer(loader); });
}

Scores Trainer::score(Dataset other) {
  const std::string name = other.name;
  std::optional<Scores> scores;
  if (!other.labels.values.empty())
    scores = run_->score_all(prepare_for_scoring(*run_->model, std::move(other), run_->prepared));
  if (!scores) throw InputError("{} has no labelled nodes to score", name);
  return *scores;
}

std::vector<std::optional<double>> Trainer::lipschitz_estimates() {
  return lipschitz_estimates_of(*run_->model, run_->prepared.inference);
}

const RunPlan& Trainer::plan() const { return run_->prepared.plan; }

std::string Trainer::describe() const { return run_->method->describe(); }

const PartitionStats& Trainer::partition() const { return run_->prepared.partition; }

std::shared_ptr<EmbeddingTable> Trainer::table() const {
  const auto& vectors = run_->prepared.inputs.vectors;
  return vectors ? std::make_shared<EmbeddingTable>(vectors) : nullptr;
}

}  // namespace hindsight
