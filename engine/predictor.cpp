#include <cstring>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/engine/embeddings/embedding_state.h>
#include <hindsight/engine/learn/training_state.h>
#include <hindsight/engine/methods/training_method.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/engine/model/neighborhood_pass.h>
#include <hindsight/engine/predict/prediction_output.h>
#include <hindsight/engine/predictor.h>
#include <hindsight/engine/prepare/open_loader.h>
#include <hindsight/engine/prepare/planner.h>
#include <hindsight/engine/prepare/prepared_run.h>
#include <hindsight/engine/probes/absent_weights.h>
#include <hindsight/engine/probes/step_probe.h>
#include <hindsight/engine/ranks/agreement.h>
#include <hindsight/engine/ranks/threads.h>
#include <hindsight/engine/schema.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/io/source/column_names.h>
#include <hindsight/io/table_options.h>
#include <hindsight/kernels/precision_scope.h>

namespace hindsight {
namespace {

void check_request(ScalableGNN& model, const Schema& trained, const GraphSource& source,
                   const PredictOptions& options) {
  require_same_inputs(model, source.name, schema_of(source, {}), trained);
  compare_column_names(source.name, source.column_names, trained.column_names);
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
  run.history.gradients = false;
  run.batch_size = method_named(run.method).tried_clusters(run);
  if (only_needed) run.eval_clusters = 0;
  run.unlabeled = Unlabeled::kKeep;
  return run;
}

NeighborhoodPass::MakeStore neighborhood_stores(const PlacedGraph& placed) {
  return [stores = placed.placement.histories_on_disk ? placed.stores : nullptr](
             int64_t rows, int64_t width, RowType type) {
    const bool small = rows * row_bytes(type, width) <= Disk::kBytesPerCall;
    return stores && !small ? scratch_store(stores->disk(), rows, width, type)
                            : packed_store(rows, width, type);
  };
}

}  // namespace

void PredictedRows::read(const Take& take) const {
  if (!sorter_) return;
  std::vector<float> some;
  const int64_t rows_at_once = std::max<int64_t>((1 << 16) / width_, 1);
  sorter_->drain([&](int64_t first_row, std::span<const std::byte> bytes) {
    for (; !bytes.empty(); first_row += rows_at_once) {
      some.resize(std::min<size_t>(bytes.size() / 4, rows_at_once * width_));
      std::memcpy(some.data(), bytes.data(), 4 * some.size());
      bytes = bytes.subspan(4 * some.size());
      take(first_row, some);
    }
  });
}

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
  const std::shared_ptr<const Task> task = make_task(trained.schema.labels);
  if (trained.embedding.rows > 0) run.embedding.dim = trained.embedding.dim;
  run.standardize_features = trained.feature_scale.densifies();
  check_request(model, trained.schema, source, options);

  const int64_t rows = options.nodes ? std::ssize(*options.nodes) : source.num_nodes;
  PredictionOutput scores(rows, task->outputs(), resources.memory);
  std::optional<PredictionOutput> embeddings;
  if (options.embeddings) embeddings.emplace(rows, model.history_widths().back(), resources.memory);
  const MethodNeeds inference_alone;
  Workload work = workload_of(model, schema_of(source, run), *task, inference_alone, run, resources,
                              /*trains=*/false);
  work.embedding = trained.embedding;
  work.embedding_name_bytes = checkpoint.contents.embedding.name_bytes;
  scores.add_to(work);
  if (embeddings) embeddings->add_to(work);
  // The nodes that two layers need, and the rows that were asked for.
  if (options.nodes) work.output_ram_bytes += (int64_t{8} * source.num_nodes) + (16 * rows);

  const auto place = [&](const std::optional<Cut>& cut) {
    Planner planner(source, work, run, resources, cut);
    PlacedGraph placed = planner.place();
    return std::pair{std::move(placed), planner.plan().options};
  };
  // Only its cut tells whether a graph of the same size is the training graph. If it is not, that
  // cut will still do, unless the batches show in the results.
  std::optional<std::pair<PlacedGraph, TrainOptions>> found;
  run.resume = batches_show(work, run);  // So that the cut is the one that the checkpoint has kept.
  if (source.num_nodes == trained.schema.nodes) found = place(std::nullopt);
  if (found && batches_show(work, run) && !trained.checksum.empty() &&
      found->first.dataset.checksum() != trained.checksum) {
    found.reset();
  }
  if (!found) found = place(scoring_cut(source.num_nodes, trained.batches, run));
  load_best_weights(model, checkpoint.contents);
  const PlacedGraph& placed = found->first;
  run = found->second;
  source.edges = nullptr;  // They may hold a whole graph.
  source.features = nullptr;
  const auto embedding =
      load_best_embedding(checkpoint, run, resources.disk, placed.placement.cached_embedding_rows,
                          NodeIds(source, placed.dataset.order()), *placed.shard());
  const SubgraphLoader batches =
      open_loader(placed, source, {}, {}, {task, embedding, trained.feature_scale}, model, run);
  const EvalSubgraphLoader loader(batches, placed.placement.eval_clusters);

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
    LayerRunner(model).attach(batches, run.history, placed.stores);
    model.infer(loader, receivers);
  }
  if (embedding) embedding->home().synchronize();
  resources.warn_if_exceeded(run.reporter);
  const int64_t kept = run.ranks.first() ? rows : 0;
  Predictions results{.scores = {scores.sorter(), kept, task->outputs()}};
  if (embeddings)
    results.embeddings.emplace(embeddings->sorter(), kept, model.history_widths().back());
  return results;
}

}  // namespace hindsight
