#include <algorithm>
#include <numeric>

#include <hindsight/engine/plan/cuts.h>
#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/storage/disk_row_needs.h>
#include <hindsight/engine/plan/footprint.h>
#include <hindsight/engine/ranks/exchange_needs.h>
#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {
namespace {

constexpr int64_t kFloat = 4;

// Works out each item of a footprint.
class Ledger {
 public:
  Ledger(const Workload& work, const TrainOptions& options, const CutSizes& cut,
         const BatchSizes& batches, const Placement& placement)
      : work_(work),
        graph_(work.graph),
        options_(options),
        cut_(cut),
        batches_(batches),
        placed_(placement),
        table_(embedding_needs(work, options, placement, cut.node_share)),
        nodes_(held_part(graph_.nodes, cut.node_share)),
        widths_(cut.shared_nodes > 0 &&
                        (!samples() || evaluates_layerwise(options) || !work.scored.empty())
                    ? work.model.history_widths
                    : std::vector<int64_t>()),
        total_width_(std::reduce(widths_.begin(), widths_.end())),
        widest_(widths_.empty() ? 0 : std::ranges::max(widths_)),
        on_disk_(disk_row_needs(work, options, cut, batches, placement, widths_, feature_reads())) {
    for (const int64_t width : widths_) history_row_ += row_bytes(options.history.type, width);
  }

  Footprint footprint() const {
    return {.items = {{.name = "program", .ram_bytes = work_.program_bytes},
                      weights(),
                      {.name = "labels, ids and halo lists", .ram_bytes = node_bytes()},
                      {.name = "edges", .ram_bytes = topology_bytes(graph_)},
                      {.name = "features",
                       .ram_bytes = feature_bytes(graph_),
                       .disk_bytes = on_disk_.feature_copy_bytes},
                      table_.item,
                      histories(),
                      gradient_histories(),
                      batches(),
                      {.name = "samples drawn ahead", .disk_bytes = sample_file_bytes()},
                      {.name = "row cache", .ram_bytes = cache_bytes()},
                      {.name = "disk buffers and indices", .ram_bytes = on_disk_.index_bytes},
                      exchange(),
                      {.name = "remote row cache", .ram_bytes = remote_cache_bytes()},
                      separate_graphs(),
                      {.name = "checkpoints", .disk_bytes = checkpoint_bytes()},
                      {"results", 0, work_.output_ram_bytes, work_.output_disk_bytes}},
            .cache_bytes = cache_bytes(),
            .remote_cache_bytes = remote_cache_bytes(),
            .checkpoint_bytes = checkpoint_bytes()};
  }

 private:
  bool divided() const { return work_.ranks > 1; }
  bool samples() const { return placed_.seeds > 0; }
  bool accelerated() const { return work_.free_device_bytes.has_value(); }
  PlanItem where_it_computes(std::string name, int64_t bytes) const {
    return {std::move(name), accelerated() ? bytes : 0, accelerated() ? 0 : bytes};
  }

  bool histories_on_device() const {
    const Place place = options_.history.place;
    if (placed_.histories_on_disk) return false;
    if (place != Place::kAuto) return place == Place::kDevice;
    return !accelerated() || (options_.history.type == RowType::kFp32 &&
                              nodes_ * history_row_ <= work_.free_device_bytes.value_or(0) / 2);
  }
  bool drops_unshared_rows() const {
    return !placed_.histories_on_disk && options_.history.type == RowType::kFp32 &&
           dropping_unshared_rows_saves(widths_, cut_.shared_nodes, graph_.nodes);
  }

  bool may_average() const { return options_.average_weights.value_or(!options_.lr); }
  // Weights, gradients, two moments and the best epoch's copy; and a mean, and what that displaces.
  PlanItem weights() const {
    const int64_t copies = may_average() ? 7 : 5;
    return where_it_computes("weights", work_.model.parameter_bytes * (work_.trains ? copies : 1));
  }
  // The last one stays until the next is whole. Only stale histories are in it.
  int64_t checkpoint_bytes() const {
    if (!work_.trains || options_.checkpoint.empty()) return 0;
    const bool fresh =
        options_.eval_every > 0 && options_.checkpoint_every % options_.eval_every == 0;
    const int64_t stale = fresh || samples() ? 0 : cut_.shared_nodes * history_row_;
    return 2 * (((may_average() ? 5 : 4) * work_.model.parameter_bytes) + table_.saved_bytes +
                (4 * graph_.nodes) + stale + (gradient_rows(graph_.nodes) * kFloat * total_width_));
  }

  int64_t per_node_bytes(const Schema& graph) const {
    const bool ranks = work_.trains && options_.metric == Metric::kRocAuc;
    // Id features are sorted in a copy before each becomes a row of the table.
    const int64_t ids = (16 * graph.id_width) + (4 * graph.node_ids);
    return graph.label_bytes +
           (graph.nodes * (ids + (work_.model.normalizes ? 16 : 12) + (divided() ? 4 : 0))) +
           (ranks ? graph.nodes * work_.model.classes * 16 : 0);
  }
  int64_t node_bytes() const {
    return per_node_bytes(graph_) + held_part(4 * cut_.cluster_halos, cut_.edge_share);
  }
  int64_t topology_bytes(const Schema& graph) const {
    if (placed_.topology_on_disk) return 0;
    return (8 * graph.nodes) +
           held_part(graph.topology_bytes() - (8 * graph.nodes), cut_.edge_share);
  }
  int64_t feature_bytes(const Schema& graph) const {
    return placed_.features_on_disk ? 0 : held_part(graph.feature_bytes(), cut_.node_share);
  }

  PlanItem histories() const {
    if (placed_.histories_on_disk) {
      return {.name = "histories",
              .disk_bytes = (on_disk_.file_rows * history_row_) + (nodes_ * carried_row())};
    }
    const int64_t bytes =
        held_part(drops_unshared_rows() ? cut_.shared_nodes : graph_.nodes, cut_.node_share) *
        history_row_;
    if (histories_on_device()) return where_it_computes("histories", bytes);
    return {.name = "histories", .ram_bytes = bytes};
  }
  int64_t gradient_rows() const { return gradient_rows(nodes_); }
  int64_t gradient_rows(int64_t nodes) const {
    if (!placed_.gradients || !work_.trains || samples() || widths_.empty()) return 0;
    return redraws_groups(placed_.batching) || divided() ? nodes : batches_.all_halos;
  }
  PlanItem gradient_histories() const {
    const int64_t bytes = gradient_rows() * kFloat * total_width_;
    PlanItem item{.name = "gradient histories", .ram_bytes = 12 * gradient_rows()};
    (placed_.histories_on_disk ? item.disk_bytes : item.ram_bytes) += bytes;
    return item;
  }
  int64_t carried_row() const { return widths_.empty() ? 0 : kFloat * work_.model.carried_width; }

  // Rows for all nodes that live only during layer-wise inference.
  int64_t inference_table_bytes() const {
    if (placed_.histories_on_disk || batches_.largest.halo == 0) return 0;
    int64_t width = drops_unshared_rows() ? inference_scratch_width(widths_) : 0;
    // Rows that are read in place are mapped to a narrower width all at once.
    int64_t mapped = 0;
    const bool copied = placed_.features_on_disk || graph_.feature_entries || graph_.node_ids > 0;
    int64_t input = copied ? 0 : graph_.feature_width;
    std::vector<int64_t> outputs = widths_;
    outputs.push_back(work_.model.classes);
    for (const int64_t output : outputs) {
      if (output < input && !accelerated()) mapped = std::max(mapped, output);
      input = options_.history.type == RowType::kFp32 && histories_on_device() ? output : 0;
    }
    width += mapped;
    return nodes_ * ((kFloat * width) + carried_row());
  }

  int64_t whole_nodes() const {
    return most_whole_nodes(batches_.largest.own * work_.ranks, work_.model.batch_statistics);
  }
  // A batch of whole graphs, or else a cut one like those of training.
  BatchShape scoring_shape(const Schema& graph) const {
    const int64_t own = std::min(graph.nodes, whole_nodes());
    return {own, 0, std::min(own * (graph.edges / graph.nodes + 1) * 5 / 4, graph.edges)};
  }
  // With the transposes, and the edges as they were read.
  int64_t adjacency_bytes(const BatchShape& shape) const {
    const int64_t per_edge = graph_.weighted || work_.model.normalizes ? 8 : 4;
    const int64_t attributes = work_.model.reads_attributes ? kFloat * graph_.attribute_width : 0;
    return (((3 * per_edge) + (2 * attributes)) * shape.edges) + ((48 + attributes) * shape.own) +
           (32 * shape.halo) + (8 * graph_.node_ids * (shape.own + shape.halo));
  }
  StepBytes step_bytes(const BatchShape& shape) const {
    const StepBytes model = work_.model.step(shape);
    const StepBytes table = embedding_step_bytes(work_, options_, shape.own + shape.halo);
    return {model.training + table.training, model.inference + table.inference};
  }

  int64_t sampled_nodes() const {
    return batches_.sample.front().own + batches_.sample.front().halo;
  }
  int64_t sampled_steps() const { return (work_.training_nodes / placed_.seeds) + 1; }
  // In an epoch, the rows that a cache is asked for.
  int64_t feature_reads() const {
    return samples() ? sampled_steps() * sampled_nodes() : batches_.all_halos;
  }
  int64_t sample_bytes() const {
    const int64_t attributes = work_.model.reads_attributes ? graph_.attribute_width : 0;
    return (24 * sampled_nodes()) + ((8 + (kFloat * attributes)) * batches_.sample.front().edges);
  }
  // A list for each node, and then one graph of them all.
  int64_t induced_bytes() const {
    if (!options_.sampling.induced) return 0;
    return sampled_nodes() * (128 + (4 * graph_.topology_bytes() / graph_.nodes));
  }
  int64_t sample_file_bytes() const {
    return samples() && options_.sample_ahead ? sampled_steps() * sample_bytes() : 0;
  }

  // Samples and layer-wise inference take turns.
  PlanItem batches() const {
    if (!samples()) return cluster_batches();
    PlanItem sampled = sampled_batches();
    if (!evaluates_layerwise(options_) && work_.scored.empty()) return sampled;
    const PlanItem inference = cluster_batches();
    return {
        "batches", std::max(sampled.device_bytes, inference.device_bytes),
        std::max(sampled.ram_bytes, inference.ram_bytes) + kept_adjacency_bytes(options_, placed_)};
  }

  PlanItem sampled_batches() const {
    const int64_t tensors = work_.model.sampled_step(batches_.sample).training +
                            embedding_step_bytes(work_, options_, sampled_nodes()).training;
    int64_t edges = 0;
    for (const BatchShape& layer : batches_.sample) edges += adjacency_bytes(layer);
    const int64_t ahead = prefetched_batches(options_, placed_).value_or(1);
    const int64_t features = graph_.batch_feature_bytes(sampled_nodes());
    // Each worker holds a sample and its sets of nodes, and there is a queue behind the workers.
    const int64_t drawing =
        std::max<int64_t>(ahead, 1) * (sample_bytes() + induced_bytes() + (graph_.nodes / 2));
    const int64_t host = drawing + ((1 + (2 * ahead)) * edges) + (12 * work_.training_nodes) +
                         (features * (features_in_place() ? 1 : 2 + ahead));
    if (!accelerated()) return {.name = "batches", .ram_bytes = host + tensors};
    return {"batches", tensors + (3 * (edges + features)), host};
  }

  bool features_in_place() const {
    return !placed_.features_on_disk && !graph_.feature_entries &&
           graph_.feature_type == RowType::kFp32;
  }

  // A leaf and its gradient for each halo, and what one owner collects.
  int64_t gradient_step_bytes(const BatchShape& shape) const {
    if (gradient_rows() == 0) return 0;
    return kFloat * ((total_width_ * ((2 * shape.halo) + shape.own)) + (3 * widest_ * shape.halo));
  }

  PlanItem cluster_batches() const {
    const BatchShape shape = batches_.largest;
    const StepBytes step = step_bytes(shape);
    const int64_t rows = shape.own + shape.halo;
    const int64_t at_once = placed_.histories_on_disk ? 2 : 1;
    const int64_t training =
        step.training + (at_once * kFloat * shape.halo * total_width_) + gradient_step_bytes(shape);
    const int64_t inference =
        step.inference + (at_once * rows * (kFloat * widest_ + carried_row()));
    const int64_t tables = inference_table_bytes();
    const bool tables_apart = accelerated() && !histories_on_device();
    int64_t tensors = std::max(work_.trains && !samples() ? training : 0,
                               inference + (tables_apart ? 0 : tables));
    for (const Schema& other : work_.scored) {
      const BatchShape whole = scoring_shape(other);
      tensors = std::max(tensors, step_bytes(whole).inference + adjacency_bytes(whole) +
                                      other.batch_feature_bytes(whole.own));
    }

    // The worker starts on another batch as it hands one over.
    const int64_t ahead = prefetched_batches(options_, placed_).value_or(0);
    int64_t in_flight = 1 + ahead;
    if (options_.refresh_error > 0) in_flight *= 2;  // Training's wait beside those of a refresh.
    const int64_t features = graph_.batch_feature_bytes(rows);
    int64_t host =
        in_flight * adjacency_bytes(shape) + features * (features_in_place() ? 1 : in_flight);
    // Several workers each hold a batch of their own, and a place for every node.
    if (ahead > 1) host += ahead * (adjacency_bytes(shape) + (4 * graph_.nodes));
    // Only training on an accelerator adds transposes to what is kept.
    host += std::min(kept_adjacency_bytes(options_, placed_),
                     batches_.count * adjacency_bytes(shape) / (accelerated() ? 1 : 2));
    host += pool_bytes(shape) + (tables_apart ? tables : 0);
    if (!accelerated()) return {.name = "batches", .ram_bytes = host + tensors};
    return {"batches", tensors + (3 * (adjacency_bytes(shape) + features)), host};
  }

  // On the CPU only pushes touch their buffers.
  int64_t pool_bytes(const BatchShape& shape) const {
    if (histories_on_device()) return 0;
    HistoryOptions history = options_.history;
    if (placed_.histories_on_disk) history.place = Place::kDisk;
    const int64_t buffers = pool_buffers(history, std::ssize(widths_));
    const int64_t rows = accelerated()
                             ? buffers * std::max({shape.own, shape.halo, history.buffer_size})
                             : (buffers + 1) / 2 * shape.own;
    return (rows + (placed_.histories_on_disk ? shape.own : 0)) * widest_ * kFloat;
  }

  int64_t cache_bytes() const { return on_disk_.cache_bytes + table_.cache_bytes; }

  PlanItem exchange() const {
    PlanItem item{.name = "exchange between ranks"};
    if (!divided()) return item;
    int64_t adjacency = adjacency_bytes(batches_.largest);
    int64_t sampled = 0;
    for (const BatchShape& layer : batches_.sample) sampled += adjacency_bytes(layer);
    item.ram_bytes =
        exchange_bytes(work_, options_,
                       {.own = batches_.largest.own,
                        .halo = batches_.largest.halo,
                        .sampled_nodes = samples() ? sampled_nodes() : 0,
                        .adjacency_bytes = std::max(adjacency, sampled),
                        .history_row_bytes = history_row_,
                        .gradient_row_bytes = gradient_rows() > 0 ? kFloat * total_width_ : 0});
    return item;
  }
  int64_t remote_cache_bytes() const {
    return hindsight::remote_cache_bytes(graph_, options_, placed_.cached_remote_rows,
                                         feature_reads());
  }

  // Their labels are copied. One that is too large for a batch may need histories of its own, while
  // it is scored.
  PlanItem separate_graphs() const {
    PlanItem item{.name = "separate graphs"};
    int64_t rows = 0;
    for (const Schema& other : work_.scored) {
      item.ram_bytes +=
          other.label_bytes + per_node_bytes(other) + topology_bytes(other) + feature_bytes(other) +
          std::min(kept_adjacency_bytes(options_, placed_), 2 * other.topology_bytes());
      if (other.nodes <= whole_nodes()) continue;
      item.ram_bytes += 2 * other.edges;
      rows = std::max(
          rows,
          other.nodes * (placed_.histories_on_disk ? on_disk_.file_rows / graph_.nodes + 1 : 1));
    }
    (placed_.histories_on_disk ? item.disk_bytes : item.ram_bytes) +=
        held_part(rows, cut_.node_share) * history_row_;
    return item;
  }

  const Workload& work_;
  const Schema& graph_;
  const TrainOptions& options_;
  const CutSizes& cut_;
  const BatchSizes& batches_;
  const Placement& placed_;
  EmbeddingNeeds table_;
  int64_t nodes_;  // That this rank holds.
  std::vector<int64_t> widths_;
  int64_t total_width_;
  int64_t widest_;
  DiskRowNeeds on_disk_;
  int64_t history_row_ = 0;  // The bytes of a node in all histories.
};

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

Footprint footprint(const Workload& work, const TrainOptions& options, const CutSizes& cut,
                    const BatchSizes& batches, const Placement& placement) {
  return Ledger(work, options, cut, batches, placement).footprint();
}

}  // namespace hindsight
