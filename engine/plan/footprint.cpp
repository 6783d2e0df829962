#include <algorithm>

#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/engine/model/history_needs.h>
#include <hindsight/engine/plan/batch_needs.h>
#include <hindsight/engine/plan/footprint.h>
#include <hindsight/engine/plan/method_needs.h>
#include <hindsight/engine/ranks/exchange_needs.h>
#include <hindsight/engine/storage/disk_stores.h>

namespace hindsight {

namespace {

bool may_average(const TrainOptions& options) {
  return options.average_weights.value_or(!options.lr);
}

// Weights, gradients, two moments and the best epoch's copy; and a mean, and what that displaces.
PlanItem weight_needs(const Sizing& run) {
  const int64_t copies = may_average(run.options) ? 7 : 5;
  return run.where_it_computes("weights",
                               run.work.model.parameter_bytes * (run.work.trains ? copies : 1));
}

// The last checkpoint stays until the next is whole. Each has the cut, and the stores'
// `saved_bytes`.
int64_t checkpoint_needs(const Sizing& run, int64_t saved_bytes) {
  if (!run.work.trains || run.options.checkpoint.empty()) return 0;
  const int64_t weights = (may_average(run.options) ? 5 : 4) * run.work.model.parameter_bytes;
  const int64_t header = (16 << 10) + (run.options.epochs << 10);
  const int64_t contents = header + weights + (4 * run.work.graph.nodes) + saved_bytes;
  return 2 * (contents + BlockFile::index_bytes(contents));
}

// Labels, ids and degrees, which every rank has for every node.
int64_t per_node_bytes(const Workload& work, const Schema& graph) {
  // Id features are sorted in a copy before each gets a learned vector.
  const int64_t ids = (16 * graph.id_width) + (4 * graph.node_ids());
  const int64_t each = ids + (work.model.normalizes ? 16 : 12) + (work.ranks > 1 ? 4 : 0) +
                       (work.trains ? work.task.scoring_bytes : 0);
  return graph.label_bytes + (graph.nodes * each);
}

int64_t held_edge_bytes(const Sizing& run, const Schema& graph) {
  if (run.placement.topology_on_disk) return 0;
  const int64_t offsets = 8 * graph.nodes;
  return offsets + held_part(graph.topology_bytes() - offsets, run.cut.edge_share);
}

int64_t held_feature_bytes(const Sizing& run, const Schema& graph) {
  return run.placement.features_on_disk ? 0 : run.held(graph.feature_bytes());
}

ResidentGraph held_on_device(const Sizing& run, const Schema& graph) {
  return run.placement.graph_on_device ? resident_graph(run, graph) : ResidentGraph();
}

// Where a device keeps some rows, the host has a slot for each node, and sorts the nodes once.
PlanItem feature_needs(const Sizing& run, int64_t disk_bytes) {
  const Schema& graph = run.work.graph;
  const int64_t hot_rows = run.placement.hot_feature_rows;
  return {"features",
          held_on_device(run, graph).feature_bytes() + (4 * hot_rows * graph.feature_width),
          held_feature_bytes(run, graph) + (hot_rows > 0 ? 8 * graph.nodes : 0), disk_bytes};
}

// A batch gets a copy of its own nodes' sums, and so does each part of the graph as it is summed.
PlanItem kept_sum_needs(const Sizing& run, int64_t batch_nodes) {
  const Schema& graph = run.work.graph;
  const int64_t part = std::min(graph.nodes, 2 * kNodesSummedAtOnce);
  const int64_t gathered = features_in_place(run) ? 0 : graph.nodes;
  const int64_t rows = graph.nodes + std::max(batch_nodes, part + gathered);
  return {.name = "sums of features",
          .ram_bytes = run.placement.keep_sums ? 4 * rows * graph.feature_width : 0};
}

// Their labels are copied. One that is too large for a batch may need histories of its own, while
// it is scored.
PlanItem separate_graph_needs(const Sizing& run, int64_t history_row, int64_t file_rows) {
  const bool on_disk = run.placement.histories_on_disk;
  PlanItem item{.name = "separate graphs"};
  int64_t rows = 0;
  for (const Schema& other : run.work.scored) {
    item.ram_bytes +=
        other.label_bytes + per_node_bytes(run.work, other) + held_edge_bytes(run, other) +
        held_feature_bytes(run, other) +
        std::min(kept_adjacency_bytes(run.options, run.placement), 2 * other.topology_bytes());
    const ResidentGraph resident = held_on_device(run, other);
    item.device_bytes += resident.edge_bytes() + resident.feature_bytes() +
                         std::min(run.placement.resident_batch_bytes, 6 * resident.edge_bytes());
    if (other.nodes <= whole_graph_nodes(run)) continue;
    item.ram_bytes += 2 * other.edges;
    rows = std::max(rows, other.nodes * (on_disk ? (file_rows / run.work.graph.nodes) + 1 : 1));
  }
  (on_disk ? item.disk_bytes : item.ram_bytes) += run.held(rows) * history_row;
  return item;
}

}  // namespace

PlanItem Footprint::total() const {
  PlanItem sum{.name = "total"};
  for (const PlanItem& item : items) {
    sum.device_bytes += item.device_bytes;
    sum.ram_bytes += item.ram_bytes;
    sum.disk_bytes += item.disk_bytes;
  }
  return sum;
}

Footprint footprint(const Sizing& run) {
  const Workload& work = run.work;
  StepNeeds steps = work.method->needs(run);
  const HistoryNeeds histories(run);
  const EmbeddingNeeds learned = embedding_needs(run);
  const DiskRowNeeds on_disk = disk_row_needs(run, histories.widths(), steps.feature_reads);
  const ResidentGraph resident = held_on_device(run, work.graph);
  const int64_t halo_lists = held_part(4 * run.cut.cluster_halos, run.cut.edge_share);
  int64_t exchanged = exchange_bytes(
      run, std::max(adjacency_bytes(run, run.batches.largest), sample_adjacency_bytes(run)),
      histories.stored_row(), steps.gradient_row_bytes);
  int64_t most_own = run.batches.largest.own;
  if (run.placement.eval_clusters > 0) {
    const BatchSizes sizes = run.cut.batches(run.placement.eval_clusters, Batching::kInOrder);
    most_own = std::max(most_own, sizes.largest.own);
    const Sizing scoring{work, run.options, run.cut, sizes, run.placement};
    steps.batches.ram_bytes =
        std::max(steps.batches.ram_bytes, cluster_batch_needs(scoring).ram_bytes);
    exchanged = std::max(exchanged, exchange_bytes(scoring, adjacency_bytes(run, sizes.largest),
                                                   histories.stored_row(), 0));
  }

  Footprint sum{.cache_bytes = on_disk.cache_bytes + learned.cache_bytes,
                .remote_cache_bytes = remote_cache_bytes(run, steps.feature_reads),
                .checkpoint_bytes = checkpoint_needs(run, learned.saved_bytes + steps.saved_bytes),
                .steps = steps.steps,
                .history_place =
                    run.placement.reads.histories ? histories.place() : run.options.history.place};
  sum.items = {{.name = "program", .ram_bytes = work.program_bytes},
               weight_needs(run),
               {.name = "labels, ids and halo lists",
                .ram_bytes = per_node_bytes(work, work.graph) + halo_lists},
               {"edges", resident.edge_bytes(), held_edge_bytes(run, work.graph)},
               feature_needs(run, on_disk.feature_copy_bytes),
               kept_sum_needs(run, most_own),
               learned.item,
               histories.item(on_disk.file_rows),
               {.name = "transfer pool", .ram_bytes = histories.pool_bytes()},
               steps.store,
               steps.batches,
               {.name = "row cache", .ram_bytes = sum.cache_bytes},
               {.name = "disk buffers and indices", .ram_bytes = on_disk.index_bytes},
               {.name = "exchange between ranks", .ram_bytes = exchanged},
               {.name = "remote row cache", .ram_bytes = sum.remote_cache_bytes},
               separate_graph_needs(run, histories.stored_row(), on_disk.file_rows),
               {.name = "checkpoints", .disk_bytes = sum.checkpoint_bytes},
               {"results", 0, work.output_ram_bytes, work.output_disk_bytes}};
  return sum;
}

}  // namespace hindsight
