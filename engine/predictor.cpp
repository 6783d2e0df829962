#include <utility>

#include <hindsight/core/budget.h>
#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/engine/probes/absent_weights.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/schema.h>
#include <hindsight/engine/model_workload.h>
#include <hindsight/engine/model/neighborhood_pass.h>
#include <hindsight/engine/placed_loader.h>
#include <hindsight/engine/predict/prediction_output.h>
#include <hindsight/engine/predictor.h>
#include <hindsight/engine/ranks/agreement.h>
#include <hindsight/engine/embeddings/embedding_state.h>
#include <hindsight/engine/ranks/threads.h>
#include <hindsight/engine/learn/training_state.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/io/source/column_names.h>
#include <hindsight/io/table_options.h>
#include <hindsight/kernels/precision_scope.h>

namespace hindsight {
namespace {

void check_request(const ScalableGNN& model, const TrainedGraph& trained, const GraphSource& source,
                   const PredictOptions& options) {
  require_same_inputs(
      source.name, input_widths_of(source),
      {trained.feature_width, trained.table.id_width, trained.attribute_width, trained.weighted},
      model.edge_rules());
  if (options.embeddings && model.num_layers() == 1) {
    throw InputError("a model of one layer has no embeddings, only scores");
  }
  if (!options.nodes) return;
  if (options.nodes->empty()) throw InputError("the list of nodes to predict is empty");
  for (const NodeId node : *options.nodes) {
    if (node >= 0 && node < source.num_nodes) continue;
    throw InputError("{} has no node {}; its ids run from 0 to {}", source.name, node,
                     source.num_nodes - 1);
  }
}

// Training's choices of place were for its own needs, and its batches for shuffling.
TrainOptions for_prediction(TrainOptions run, bool only_needed) {
  run.batching = only_needed ? Batching::kRegroup : Batching::kFixed;
  if (only_needed) run.storage.cache_size = 0;  // Nearly every row is read once.
  run.history.disk = nullptr;
  run.history.gradients = false;
  // A sampled run that never made a layer-wise pass has not tried those batches on its budget.
  const bool untried = run.method == Method::kNeighbor && !evaluates_layerwise(run);
  run.batch_size = untried ? 0 : clusters_per_batch(run);
  run.method = Method::kGas;
  run.unlabeled = Unlabeled::kKeep;
  run.refresh_error = 0;
  return run;
}

NeighborhoodPass::MakeStore neighborhood_stores(const PlacedDataset& placed) {
  return [stores = placed.placement.histories_on_disk ? placed.stores : nullptr](
             int64_t rows, int64_t width, RowType type) {
    const bool small = rows * row_bytes(type, width) <= Disk::kBytesPerCall;
    return stores && !small ? scratch_store(stores->disk(), rows, width, type)
                            : packed_store(rows, width, type);
  };
}

}  // namespace

Predictions predict(ScalableGNN& model, GraphSource source, TrainOptions run,
                    const PredictOptions& options) {
  validate(run);
  use_threads(run);
  // Ranks compute every node, since those that some depend on may lie anywhere.
  const bool only_needed = options.nodes && !run.ranks.several();
  run = for_prediction(std::move(run), only_needed);
  source.labels = {};
  source.splits = {};
  source.val_data = source.test_data = nullptr;
  release_free_heap();
  require_same_work(run, source);
  const Resources resources(run.storage, source_bytes(source), run.reporter, run.ranks,
                            absent_bytes(model));
  OpenCheckpoint checkpoint = open_checkpoint(run.checkpoint, resources.disk);
  require_same_checkpoint(run.ranks, &checkpoint.contents);
  const TrainedGraph& trained = checkpoint.contents.graph;
  if (trained.table.rows > 0) run.embedding.dim = trained.table.dim;
  run.standardize_features = trained.feature_scale.densifies();
  check_request(model, trained, source, options);
  compare_column_names(source.name, source.column_names, trained.column_names);

  const int64_t rows = options.nodes ? std::ssize(*options.nodes) : source.num_nodes;
  PredictionOutput scores(rows, trained.classes, resources.memory);
  std::optional<PredictionOutput> embeddings;
  if (options.embeddings) embeddings.emplace(rows, model.history_widths().back(), resources.memory);
  Workload work =
      workload_of(model, size_of(source, run), trained.classes, run, resources, /*trains=*/false);
  work.table = trained.table;
  work.embedding_name_bytes = checkpoint.contents.table.name_bytes;
  scores.add_to(work);
  if (embeddings) embeddings->add_to(work);
  // The nodes that two layers need, and the rows that were asked for.
  if (options.nodes) work.output_ram_bytes += (int64_t{8} * source.num_nodes) + (16 * rows);

  const auto place = [&](const std::optional<Cut>& cut) {
    SourcePlan plan(source, work, run, resources, cut);
    PlacedDataset placed = plan.place();
    return std::pair{std::move(placed), plan.options()};
  };
  // Only its cut tells whether a graph of the same size is the training graph. If it is not, that
  // cut will still do, unless the batches show in the results.
  std::optional<std::pair<PlacedDataset, TrainOptions>> found;
  const bool batches_show = model.uses_batch_statistics() || run.history.type != RowType::kFp32;
  run.resume = batches_show;  // So that the cut is the one that the checkpoint has kept.
  if (source.num_nodes == trained.nodes) found = place(std::nullopt);
  if (found && batches_show && !trained.checksum.empty() &&
      found->first.stored->facts().checksum != trained.checksum) {
    found.reset();
  }
  if (!found) found = place(scoring_cut(source.num_nodes, trained.batches, run));
  load_best_weights(model, checkpoint.contents);
  const PlacedDataset& placed = found->first;
  run = found->second;
  run.history.disk = placed.stores;
  source.edges = nullptr;  // They may hold a whole graph.
  source.features = nullptr;
  const std::vector<NodeId> user_ids =
      placed.division ? placed.stored->user_ids() : std::vector<NodeId>();
  const auto table =
      load_best_embedding(checkpoint, run, resources.disk, placed.placement.cached_embedding_rows,
                      NodeIds(source, user_ids), placed.shard());
  const SharedInputs inputs{.table = table, .scale = trained.feature_scale};
  const SubgraphLoader batches = open_loader(placed, source, {}, {}, inputs, model, run);
  const EvalSubgraphLoader loader(batches);

  const Destinations destinations(*loader.graph(), options.nodes);
  const InferenceOptions receivers{
      .on_output = scores.open(destinations, resources),
      .on_embedding = embeddings ? embeddings->open(destinations, resources) : nullptr,
      .reporter = run.reporter};
  const PrecisionScope precision(run.precision, batches.device());
  if (only_needed) {
    NeighborhoodPass(model, loader, run.history.type, neighborhood_stores(placed))
        .run(destinations.nodes(), receivers);
  } else {
    model.attach(batches, run.history);
    model.infer(loader, receivers);
  }
  if (table) table->home().synchronize();
  resources.warn_if_exceeded(run.reporter);
  return {scores.rows(), embeddings ? std::optional(embeddings->rows()) : std::nullopt};
}

}  // namespace hindsight
