#include <algorithm>
#include <cmath>
#include <numeric>

#include <hindsight/core/budget.h>
#include <hindsight/core/parallel.h>
#include <hindsight/engine/cuts.h>
#include <hindsight/engine/defaults.h>
#include <hindsight/engine/disk_stores.h>
#include <hindsight/engine/footprint.h>
#include <hindsight/engine/ranks/exchange_needs.h>
#include <hindsight/engine/table_needs.h>
#include <hindsight/io/rows/read_schedule.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {
namespace {

constexpr int64_t kFloat = 4;

int64_t inference_scratch_width(const std::vector<int64_t>& widths) {
  int64_t scratch = 0;
  int64_t previous = 0;
  for (const int64_t width : widths) {
    scratch = std::max(scratch, width == previous ? width : width + previous);
    previous = width;
  }
  return scratch;
}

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
        table_(table_needs(work, options, placement, cut.node_share)),
        nodes_(held_part(graph_.nodes, cut.node_share)),
        widths_(cut.shared_nodes > 0 &&
                        (!samples() || evaluates_layerwise(options) || !work.scored.empty())
                    ? work.model.history_widths
                    : std::vector<int64_t>()),
        total_width_(std::reduce(widths_.begin(), widths_.end())),
        widest_(widths_.empty() ? 0 : std::ranges::max(widths_)),
        outboxes_(uses_outboxes(placement.batching, disk_cache_policy(options))) {
    for (const int64_t width : widths_) {
      history_row_ += row_bytes(options.history.type, width);
      if (placed_.histories_on_disk) disk_rows_.push_back(row_bytes(options.history.type, width));
    }
    if (!placed_.features_on_disk || graph_.feature_width == 0 || graph_.feature_entries) return;
    if (samples() || graph_.fetched) {
      sampled_row_ = row_bytes(graph_.feature_type, graph_.feature_width);
    } else if (cut.shared_nodes > 0) {
      disk_rows_.push_back(feature_row_ = row_bytes(graph_.feature_type, graph_.feature_width));
    }
  }

  Footprint footprint() const {
    return {.items = {{.name = "program", .ram_bytes = work_.program_bytes},
                      weights(),
                      {.name = "labels, ids and halo lists", .ram_bytes = node_bytes()},
                      {.name = "edges", .ram_bytes = topology_bytes(graph_)},
                      {.name = "features",
                       .ram_bytes = feature_bytes(graph_),
                       .disk_bytes = outboxes_ ? file_rows() * feature_row_ : 0},
                      table_.item,
                      histories(),
                      gradient_histories(),
                      batches(),
                      {.name = "samples drawn ahead", .disk_bytes = sample_file_bytes()},
                      {.name = "row cache", .ram_bytes = cache_bytes()},
                      {.name = "disk buffers and indices", .ram_bytes = disk_index_bytes()},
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
    const HistoryPlace place = options_.history.place;
    if (placed_.histories_on_disk) return false;
    if (place != HistoryPlace::kAuto) return place == HistoryPlace::kDevice;
    return !accelerated() || (options_.history.type == RowType::kFp32 &&
                              nodes_ * history_row_ <= work_.free_device_bytes.value_or(0) / 2);
  }
  bool drops_unshared_rows() const {
    return !placed_.histories_on_disk && options_.history.type == RowType::kFp32 &&
           dropping_unshared_rows_saves(widths_, cut_.shared_nodes, graph_.nodes);
  }

  // A cached row is in no outbox, and is read more often than most.
  int64_t file_rows() const {
    if (placed_.file_rows) return *placed_.file_rows;
    if (!outboxes_) return nodes_;
    const int64_t copies = (batches_.all_halos + cut_.shared_nodes) / (cut_.shared_nodes + 1);
    return std::max<int64_t>(batches_.all_halos - (placed_.cached_rows * copies), 0) +
           graph_.nodes - std::min(cut_.shared_nodes, batches_.all_halos);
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
                stale + (gradient_rows(graph_.nodes) * kFloat * total_width_));
  }

  int64_t per_node_bytes(const GraphSize& graph) const {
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
  int64_t topology_bytes(const GraphSize& graph) const {
    if (placed_.topology_on_disk) return 0;
    return (8 * graph.nodes) +
           held_part(graph.topology_bytes() - (8 * graph.nodes), cut_.edge_share);
  }
  int64_t feature_bytes(const GraphSize& graph) const {
    return placed_.features_on_disk ? 0 : held_part(graph.feature_bytes(), cut_.node_share);
  }

  PlanItem histories() const {
    if (placed_.histories_on_disk) {
      return {.name = "histories",
              .disk_bytes = (file_rows() * history_row_) + (nodes_ * carried_row())};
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
  BatchShape scoring_shape(const GraphSize& graph) const {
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
    const StepBytes table = table_step_bytes(work_, options_, shape.own + shape.halo);
    return {model.training + table.training, model.inference + table.inference};
  }

  int64_t sampled_nodes() const {
    return batches_.sample.front().own + batches_.sample.front().halo;
  }
  int64_t sampled_steps() const { return (work_.training_nodes / placed_.seeds) + 1; }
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
    return {"batches", std::max(sampled.device_bytes, inference.device_bytes),
            std::max(sampled.ram_bytes, inference.ram_bytes) + kept_adjacency_bytes(placed_)};
  }

  PlanItem sampled_batches() const {
    const int64_t tensors = work_.model.sampled_step(batches_.sample).training +
                            table_step_bytes(work_, options_, sampled_nodes()).training;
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
    for (const GraphSize& other : work_.scored) {
      const BatchShape whole = scoring_shape(other);
      tensors = std::max(tensors, step_bytes(whole).inference + adjacency_bytes(whole) +
                                      other.batch_feature_bytes(whole.own));
    }

    // The worker starts on another batch as it hands one over.
    int64_t in_flight = 1 + prefetched_batches(options_, placed_).value_or(accelerated() ? 1 : 0);
    if (options_.refresh_error > 0) in_flight *= 2;  // Training's wait beside those of a refresh.
    const int64_t features = graph_.batch_feature_bytes(rows);
    int64_t host =
        in_flight * adjacency_bytes(shape) + features * (features_in_place() ? 1 : in_flight);
    host += std::min(kept_adjacency_bytes(placed_), batches_.count * adjacency_bytes(shape) / 2);
    host += pool_bytes(shape) + (tables_apart ? tables : 0);
    if (!accelerated()) return {.name = "batches", .ram_bytes = host + tensors};
    return {"batches", tensors + (3 * (adjacency_bytes(shape) + features)), host};
  }

  // On the CPU only pushes touch their buffers.
  int64_t pool_bytes(const BatchShape& shape) const {
    if (histories_on_device()) return 0;
    HistoryOptions history = options_.history;
    if (placed_.histories_on_disk) history.place = HistoryPlace::kDisk;
    const int64_t buffers = pool_buffers(history, std::ssize(widths_));
    const int64_t rows = accelerated()
                             ? buffers * std::max({shape.own, shape.halo, history.buffer_size})
                             : (buffers + 1) / 2 * shape.own;
    return (rows + (placed_.histories_on_disk ? shape.own : 0)) * widest_ * kFloat;
  }

  int64_t cache_bytes() const {
    const CacheOptions cache{disk_cache_policy(options_), placed_.cached_rows};
    int64_t bytes = 0;
    for (const int64_t row : disk_rows_) {
      bytes += outboxes_ ? cache.rows * row : hindsight::cache_bytes(cache, graph_.nodes, row);
    }
    if (!outboxes_ && bytes > 0 && cache.policy == CachePolicy::kPlanned) {
      // Inference's, this epoch's, and the last one's until every store has moved on.
      bytes += 3 * ReadSchedule::bytes(graph_.nodes, batches_.all_halos);
    }
    return bytes + sampled_cache_bytes() + table_.cache_bytes;
  }

  int64_t sampled_cache_bytes() const {
    if (sampled_row_ == 0 || placed_.cached_rows == 0) return 0;
    const CacheOptions cache{sampled_cache_policy(options_), placed_.cached_rows};
    const int64_t bytes = hindsight::cache_bytes(cache, graph_.nodes, sampled_row_);
    if (cache.policy != CachePolicy::kPlanned) return bytes;
    const int64_t reads = samples() ? sampled_steps() * sampled_nodes() : batches_.all_halos;
    return bytes + ReadSchedule::bytes(graph_.nodes, reads) +
           ReadSchedule::bytes(graph_.nodes, batches_.all_halos);
  }

  int64_t disk_index_bytes() const {
    // Pulls, pushes and the loader each have a call in progress.
    int64_t bytes = Disk::kBytesPerCall * (placed_.anything_on_disk() ? 3 : 1);
    if (samples() && placed_.topology_on_disk) {
      bytes +=
          Disk::kBytesPerCall *
          std::max<int64_t>(prefetched_batches(options_, placed_).value_or(1), options_.threads);
    }
    if (placed_.features_on_disk) bytes += BlockFile::index_bytes(graph_.feature_bytes());
    if (placed_.topology_on_disk) bytes += BlockFile::index_bytes(graph_.topology_bytes());
    for (const int64_t row : disk_rows_) bytes += BlockFile::index_bytes(file_rows() * row);
    if (outboxes_ && !disk_rows_.empty()) {
      bytes += OutboxLayout::bytes(graph_.nodes, batches_.count, batches_.all_halos);
    }
    return bytes;
  }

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
    const int64_t reads = samples() ? sampled_steps() * sampled_nodes() : batches_.all_halos;
    return hindsight::remote_cache_bytes(graph_, options_, placed_.cached_remote_rows, reads);
  }

  // Their labels are copied. One that is too large for a batch may need histories of its own, while
  // it is scored.
  PlanItem separate_graphs() const {
    PlanItem item{.name = "separate graphs"};
    int64_t rows = 0;
    for (const GraphSize& other : work_.scored) {
      item.ram_bytes += other.label_bytes + per_node_bytes(other) + topology_bytes(other) +
                        feature_bytes(other) +
                        std::min(kept_adjacency_bytes(placed_), 2 * other.topology_bytes());
      if (other.nodes <= whole_nodes()) continue;
      item.ram_bytes += 2 * other.edges;
      rows = std::max(
          rows, other.nodes * (placed_.histories_on_disk ? file_rows() / graph_.nodes + 1 : 1));
    }
    (placed_.histories_on_disk ? item.disk_bytes : item.ram_bytes) +=
        held_part(rows, cut_.node_share) * history_row_;
    return item;
  }

  const Workload& work_;
  const GraphSize& graph_;
  const TrainOptions& options_;
  const CutSizes& cut_;
  const BatchSizes& batches_;
  const Placement& placed_;
  TableNeeds table_;
  int64_t nodes_;  // That this rank holds.
  std::vector<int64_t> widths_;
  int64_t total_width_;
  int64_t widest_;
  bool outboxes_;
  int64_t history_row_ = 0;         // The bytes of a node in all histories.
  int64_t feature_row_ = 0;         // If dense features are pulled from disk.
  int64_t sampled_row_ = 0;         // If samples read them there instead, or they are fetched.
  std::vector<int64_t> disk_rows_;  // The bytes of a row in each store that halos are pulled from.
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

int64_t held_part(int64_t all, double share) {
  return std::llround(std::ceil(static_cast<double>(all) * share));
}

bool dropping_unshared_rows_saves(const std::vector<int64_t>& widths, int64_t shared_nodes,
                                  int64_t nodes) {
  const int64_t total = std::reduce(widths.begin(), widths.end());
  return (shared_nodes * total) + (nodes * inference_scratch_width(widths)) < nodes * total;
}

// A write to disk outlasts a layer, so there each history's push gets a buffer of its own.
int64_t pool_buffers(const HistoryOptions& options, int64_t histories) {
  if (options.pool_size != 0) return options.pool_size;
  return options.place == HistoryPlace::kDisk ? std::clamp<int64_t>(2 * histories, 2, 8) : 2;
}

int64_t kept_adjacency_bytes(const Placement& placement) {
  return placement.anything_on_disk() ? 0 : 64 * kMiB;
}

std::optional<int64_t> prefetched_batches(const TrainOptions& options, const Placement& placement) {
  // One thread cannot sample as fast as a GPU computes.
  if (!options.prefetch && placement.seeds > 0 && options.accelerator && !options.ranks.several())
    return std::clamp(available_cores() / 2, 1, 4);
  if (options.prefetch || !(placement.features_on_disk || placement.topology_on_disk))
    return options.prefetch;
  return 1;
}

}  // namespace hindsight
