#include <algorithm>

#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/engine/model/history_needs.h>
#include <hindsight/engine/plan/batch_needs.h>
#include <hindsight/engine/plan/cuts.h>

namespace hindsight {

namespace {

// What a device holds for each edge while it cuts a batch, or sorts its edges by their sources.
constexpr int64_t kCuttingBytes = 48;

StepBytes step_bytes(const Sizing& run, const BatchShape& shape) {
  const StepBytes model = run.work.model.step(shape);
  const StepBytes learned = embedding_step_bytes(run, shape.own + shape.halo);
  return {model.training + learned.training, model.inference + learned.inference};
}

// A separate graph is scored in batches of whole graphs, or else in cut ones like those of
// training.
int64_t scoring_batch_bytes(const Sizing& run, const Schema& graph) {
  const int64_t own = std::min(graph.nodes, whole_graph_nodes(run));
  const BatchShape whole{own, 0,
                         std::min(own * (graph.edges / graph.nodes + 1) * 5 / 4, graph.edges)};
  return step_bytes(run, whole).inference + adjacency_bytes(run, whole) +
         graph.batch_feature_bytes(own);
}

bool features_in_place(const Sizing& run, const Schema& graph) {
  return !run.placement.features_on_disk && !graph.feature_entries &&
         graph.feature_type == RowType::kFp32;
}

}  // namespace

int64_t adjacency_bytes(const Sizing& run, const BatchShape& shape) {
  const Schema& graph = run.work.graph;
  const int64_t per_edge = graph.weighted || run.work.model.normalizes ? 8 : 4;
  const int64_t attributes = run.work.model.reads_attributes ? 4 * graph.attribute_width : 0;
  return (((3 * per_edge) + (2 * attributes)) * shape.edges) + ((48 + attributes) * shape.own) +
         (32 * shape.halo) + (8 * graph.node_ids() * (shape.own + shape.halo));
}

int64_t sample_adjacency_bytes(const Sizing& run) {
  int64_t bytes = 0;
  for (const BatchShape& layer : run.batches.sample) bytes += adjacency_bytes(run, layer);
  return bytes;
}

// What is kept has no transposes.
int64_t kept_batch_bytes(const Sizing& run) {
  const int64_t all = run.batches.count * adjacency_bytes(run, run.batches.largest);
  return std::min(kept_adjacency_bytes(run.options, run.placement), all / 2);
}

bool features_in_place(const Sizing& run) { return features_in_place(run, run.work.graph); }

ResidentGraph resident_graph(const Sizing& run, const Schema& graph) {
  return {.nodes = graph.nodes,
          .edges = graph.edges,
          .weighted = graph.weighted,
          .attribute_width = run.work.model.reads_attributes ? graph.attribute_width : 0,
          .feature_width = features_in_place(run, graph) ? graph.feature_width : 0};
}

int64_t whole_graph_nodes(const Sizing& run) {
  return most_whole_nodes(run.batches.largest.own * run.work.ranks,
                          run.work.model.batch_statistics);
}

PlanItem cluster_batch_needs(const Sizing& run, const std::optional<ClusterSteps>& steps) {
  const auto& [work, options, cut, batches, placement] = run;
  const HistoryNeeds histories(run);
  const BatchShape shape = batches.largest;
  const int64_t rows = shape.own + shape.halo;
  const StepBytes step = step_bytes(run, shape);

  // From a disk, the next batch's rows are read ahead.
  const int64_t pulled = (placement.histories_on_disk ? 2 : 1) * rows *
                         (histories.widest_row() + histories.carried_row());
  const bool stores_apart = run.accelerated() && histories.place() != Place::kDevice;
  int64_t tensors = step.inference + pulled + (stores_apart ? 0 : histories.inference_bytes());
  if (steps) tensors = std::max(tensors, step.training + steps->history_bytes);
  for (const Schema& other : work.scored)
    tensors = std::max(tensors, scoring_batch_bytes(run, other));

  // The worker starts on another batch as it hands one over.
  const int64_t ahead = prefetched_batches(options, placement).value_or(0);
  const int64_t in_flight = (1 + ahead) * (steps ? steps->passes : 1);
  const int64_t edges = adjacency_bytes(run, shape);
  const int64_t features = work.graph.batch_feature_bytes(rows);
  int64_t host = (in_flight * edges) + (features * (features_in_place(run) ? 1 : in_flight));
  // Several workers each hold a batch of their own, and one that cuts it a place for every node.
  const bool host_cuts = !run.accelerated() || options.halo_rate < 1;
  if (ahead > 1) host += ahead * (edges + (host_cuts ? 4 * work.graph.nodes : 0));
  host += kept_batch_bytes(run);
  if (stores_apart) host += histories.inference_bytes();
  if (!run.accelerated()) return {.name = "batches", .ram_bytes = host + tensors};
  const int64_t kept_each = (2 * edges) + (work.graph.feature_entries ? 3 * features : 0);
  const int64_t kept = std::min(placement.resident_batch_bytes, batches.count * kept_each);
  return {"batches", tensors + (3 * (edges + features)) + (kCuttingBytes * shape.edges) + kept,
          host};
}

}  // namespace hindsight
