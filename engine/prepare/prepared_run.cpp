#include <utility>

#include <hindsight/core/memory.h>
#include <hindsight/engine/prepare/large_features.h>
#include <hindsight/engine/prepare/planner.h>
#include <hindsight/engine/prepare/prepared_run.h>
#include <hindsight/engine/probes/absent_weights.h>
#include <hindsight/engine/probes/step_probe.h>
#include <hindsight/engine/ranks/exchange_needs.h>
#include <hindsight/runtime/accelerator.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

Resources resources_for(const ScalableGNN& model, const GraphSource& source,
                        const TrainOptions& options) {
  return {options.storage, source_bytes(source), options.reporter, options.ranks,
          absent_bytes(model)};
}

Planner training_planner(ScalableGNN& model, const GraphSource& source, const RunRequest& request,
                         const Resources& resources) {
  const TrainOptions options = with_stored_defaults(request.options, source, resources);
  Workload work = workload_of(model, schema_of(source, options), *request.task, *request.method,
                              options, resources, /*trains=*/true);
  if (work.graph.node_ids() > 0) {
    const NodeIds ids(source);
    work.embedding = {Vocabulary::size_for(ids), options.embedding.dim, work.graph.id_width};
    work.embedding_name_bytes = Vocabulary::name_bytes_for(ids);
  }
  return {source, std::move(work), options, resources};
}

// Its rows take no memory until it is initialised. Null if the graph needs none.
std::shared_ptr<LearnedVectors> empty_embedding(const GraphSource& source,
                                                const PlacedGraph& placed,
                                                const TrainOptions& options,
                                                const Resources& resources) {
  if (ids_per_node(source.feature_width, source.id_features.width) == 0) return nullptr;
  const std::vector<NodeId> order = placed.dataset.order();
  const NodeIds ids(source, order);
  Vocabulary vocabulary(ids, options.reporter);
  auto shard = embedding_shard(vocabulary, ids, *placed.shard());
  return std::make_shared<LearnedVectors>(
      std::move(vocabulary), std::move(shard), options.embedding.dim,
      EmbeddingHome(options, resources.disk, placed.placement.cached_embedding_rows));
}

// They stay in the options, so that a later run with more room gets them back.
void report_unmet_wishes(const TrainOptions& options, const Placement& placement) {
  if (options.keep_sums == true && !placement.keep_sums) {
    options.reporter.notice(
        "keep-sums has no effect: it needs batches of clusters, dense features, one process on the "
        "CPU, and room in RAM");
  }
  const int64_t evaluated =
      placement.eval_clusters > 0 ? placement.eval_clusters : placement.batch_size;
  if (options.eval_clusters > 0 && options.eval_clusters != evaluated) {
    options.reporter.notice(
        "eval-clusters has no effect: it needs the CPU, room in RAM, histories that are read in "
        "place, and a model without batch statistics");
  }
}

}  // namespace

PreparedRun prepare_for_training(ScalableGNN& model, GraphSource source,
                                 const RunRequest& request) {
  const Resources resources = resources_for(model, source, request.options);
  Planner planner = training_planner(model, source, request, resources);
  const PlacedGraph placed = planner.place();
  source.edges = nullptr;  // They may hold a whole graph.
  source.features = nullptr;
  source.spare_rows = nullptr;
  release_free_heap();

  // The scale is the last choice, since it takes the features.
  RunPlan plan = planner.plan();
  FeatureScale scale = choose_feature_scale(plan.options, source, placed.dataset);
  const TrainOptions& options = plan.options;
  report_unmet_wishes(options, placed.placement);
  const SharedInputs inputs{request.task, empty_embedding(source, placed, options, resources),
                            std::move(scale)};
  TrainedGraph trained{.schema = schema_of(source, options),
                       .batches = trained_batches(placed.batches, model.uses_batch_statistics()),
                       .checksum = placed.dataset.checksum(),
                       .embedding = inputs.vectors ? inputs.vectors->shape() : EmbeddingShape(),
                       .feature_scale = inputs.scale};

  std::vector checksums{trained.checksum};
  decltype(PreparedRun::cuts) cuts;
  const auto scored = [&](const std::string& name,
                          const std::shared_ptr<const GraphSource>& other) {
    std::optional<EvalSubgraphLoader> loader;
    if (!other) return loader;
    const Cut cut = separate_cut(name, other->num_nodes, trained.batches, options);
    const PlacedGraph beside =
        place_beside(*other, cut, placed.placement, /*held=*/false, options, resources);
    checksums.push_back(beside.dataset.checksum());
    loader.emplace(open_loader(beside, *other, other->labels,
                               {.test = inputs.task->scored_nodes(*other)}, inputs, model,
                               options));
    if (other->user_ids.empty()) cuts.emplace_back(cut, loader->graph());
    return loader;
  };
  std::optional<EvalSubgraphLoader> val = scored("val", std::exchange(source.val_data, nullptr));
  std::optional<EvalSubgraphLoader> test = scored("test", std::exchange(source.test_data, nullptr));
  release_free_heap();

  const SubgraphLoader loader =
      open_loader(placed, source, std::exchange(source.labels, {}),
                  std::exchange(source.splits, {}), inputs, model, options);
  // A checkpoint keeps a cut as user ids, which are the source's numbers unless it was renumbered.
  if (source.user_ids.empty()) cuts.emplace_back(training_cut(options), loader.graph());
  source.id_features = {};
  release_free_heap();
  if (inputs.vectors) inputs.vectors->initialize(options.seed, options.reporter);

  return {std::move(plan),
          resources,
          placed.placement,
          inputs,
          loader,
          EvalSubgraphLoader(loader, placed.placement.eval_clusters),
          placed.stores,
          placed.stats,
          std::move(val),
          std::move(test),
          std::move(trained),
          std::move(checksums),
          std::move(cuts)};
}

RunPlan forecast_training(ScalableGNN& model, const GraphSource& source, const RunRequest& request,
                          Forecast kind) {
  Resources resources = resources_for(model, source, request.options);
  resources.negligible_bytes = 0;
  return training_planner(model, source, request, resources).forecast(kind);
}

EvalSubgraphLoader prepare_for_scoring(ScalableGNN& model, Dataset data, const PreparedRun& run) {
  TrainOptions options = run.options();
  Resources resources = run.resources;
  options.ranks = resources.ranks = {};
  data.val_data = data.test_data = nullptr;
  GraphSource other = as_source(std::move(data), /*for_one_run=*/true);
  require_same_inputs(model, other.name, schema_of(other, options), run.trained.schema);
  Splits splits{.test = run.inputs.task->scored_nodes(other)};
  const PlacedGraph placed =
      place_beside(other, scoring_cut(other.num_nodes, run.trained.batches, options), run.placement,
                   /*held=*/true, options, resources);
  return EvalSubgraphLoader(open_loader(placed, other, std::exchange(other.labels, {}),
                                        std::move(splits), run.inputs, model, options));
}

Workload workload_of(ScalableGNN& model, const Schema& graph, const Task& task,
                     const MethodNeeds& method, const TrainOptions& options,
                     const Resources& resources, bool trains) {
  const int64_t for_probes =
      resources.absent_bytes > 0 ? 0 : resources.allowance - resources.held_bytes;
  Workload work{.graph = graph,
                .model = largest_on_any(
                    options.ranks, measure_model(model, graph, task.outputs(),
                                                 resources.negligible_bytes, for_probes, trains)),
                .task = task.size(options),
                .method = &method,
                .trains = trains,
                .program_bytes = resources.program_bytes,
                .ranks = options.ranks.size()};
  if (options.accelerator)
    work.free_device_bytes = options.ranks.together().min_of(options.accelerator->free_bytes());
  return work;
}

}  // namespace hindsight
