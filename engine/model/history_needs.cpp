#include <algorithm>
#include <numeric>

#include <hindsight/core/error.h>
#include <hindsight/engine/model/history_needs.h>
#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {

namespace {

constexpr int64_t kFloatBytes = 4;

int64_t total_width(const std::vector<int64_t>& widths) {
  return std::reduce(widths.begin(), widths.end());
}

int64_t widest_of(const std::vector<int64_t>& widths) {
  return widths.empty() ? 0 : std::ranges::max(widths);
}

// If the histories keep only shared nodes, layer-wise inference needs room for one layer of all
// nodes, or for two where the width changes.
int64_t inference_scratch_width(const std::vector<int64_t>& widths) {
  int64_t scratch = 0;
  int64_t previous = 0;
  for (const int64_t width : widths) {
    scratch = std::max(scratch, width == previous ? width : width + previous);
    previous = width;
  }
  return scratch;
}

// Stores on disk have layouts of their own. A rounding type must round the own rows of inference in
// every store alike, so those too stay in the history.
bool keeps_shared_only(const HistoryShape& shape, const HistoryOptions& options) {
  if (shape.shared_nodes == 0) return true;
  if (options.place == Place::kDisk || options.type != RowType::kFp32) return false;
  const int64_t total = total_width(shape.widths);
  return (shape.shared_nodes * total) + (shape.nodes * inference_scratch_width(shape.widths)) <
         shape.nodes * total;
}

Place history_place(const HistoryShape& shape, const HistoryOptions& options) {
  const bool accelerated = shape.free_device_bytes.has_value();
  const bool on_accelerator = accelerated && options.place == Place::kDevice;
  const bool pinned = options.place == Place::kPinned;
  if (options.make_store && (on_accelerator || pinned || options.place == Place::kDisk ||
                             options.type != RowType::kFp32)) {
    throw InputError(
        "a store of your own is neither pinned nor on the device, and chooses its own type and "
        "medium; set history to ram");
  }
  const bool packed = accelerated && options.type != RowType::kFp32;
  if (packed && (on_accelerator || pinned)) {
    throw InputError("histories on the device or in pinned memory are fp32; set history to ram");
  }
  if (pinned && !accelerated) return Place::kRam;
  if (options.place != Place::kAuto) return options.place;

  const bool pooled = options.pool_size != 0 || options.buffer_size != 0 || options.make_store ||
                      packed || (!accelerated && options.transfers == Transfers::kSync);
  return pooled || shape.most_bytes() > shape.free_device_bytes.value_or(INT64_MAX) / 2
             ? Place::kRam
             : Place::kDevice;
}

HistoryShape history_shape(const Sizing& run) {
  const bool any = run.placement.reads.histories && run.cut.shared_nodes > 0 &&
                   !run.work.model.history_widths.empty();
  return {.widths = any ? run.work.model.history_widths : std::vector<int64_t>(),
          .carried = any ? run.work.model.carried_widths : std::vector<int64_t>(),
          .nodes = run.work.graph.nodes,
          .own_nodes = run.own_nodes(),
          .shared_nodes = run.cut.shared_nodes,
          .largest_transfer = run.batches.largest_transfer,
          .free_device_bytes = run.work.free_device_bytes};
}

HistoryOptions as_placed(HistoryOptions options, const Placement& placement) {
  if (placement.histories_on_disk) options.place = Place::kDisk;
  return options;
}

}  // namespace

int64_t HistoryShape::most_bytes() const {
  return shared_nodes == 0 ? 0
                           : own_nodes * kFloatBytes * (total_width(widths) + total_width(carried));
}

HistoryStores::HistoryStores(const HistoryShape& shape, const HistoryOptions& options)
    : place(history_place(shape, options)), shared_only(keeps_shared_only(shape, options)) {
  const int64_t stores = std::ssize(shape.widths) + std::ssize(shape.carried);
  if (place == Place::kDevice || stores == 0) return;
  // A write to disk outlasts a layer, so there each store's push gets a buffer of its own.
  const int64_t usual = place == Place::kDisk ? std::clamp<int64_t>(2 * stores, 2, 8) : 2;
  buffers = options.pool_size != 0 ? options.pool_size : usual;
  buffer_rows = std::max(std::min(options.buffer_size, shape.nodes), shape.largest_transfer);
  buffer_width = std::max(widest_of(shape.widths), widest_of(shape.carried));
}

HistoryNeeds::HistoryNeeds(const Sizing& run)
    : run_(&run),
      shape_(history_shape(run)),
      stores_(shape_, as_placed(run.options.history, run.placement)) {}

int64_t HistoryNeeds::stored_row() const {
  int64_t bytes = 0;
  for (const int64_t width : widths()) bytes += row_bytes(run_->options.history.type, width);
  return bytes;
}

int64_t HistoryNeeds::float_row() const { return kFloatBytes * total_width(widths()); }

int64_t HistoryNeeds::widest_row() const { return kFloatBytes * widest_of(widths()); }

int64_t HistoryNeeds::carried_row() const { return kFloatBytes * total_width(shape_.carried); }

PlanItem HistoryNeeds::item(int64_t file_rows) const {
  if (place() == Place::kDisk) {
    // Each history's file ends in a whole block, and so does that of its gradients.
    const int64_t padding = 2 * std::ssize(widths()) * BlockFile::kBlockBytes;
    return {
        .name = "histories",
        .disk_bytes = (file_rows * stored_row()) + (shape_.own_nodes * carried_row()) + padding};
  }
  const int64_t bytes =
      run_->held(stores_.shared_only ? shape_.shared_nodes : shape_.nodes) * stored_row();
  if (place() == Place::kDevice) return run_->where_it_computes("histories", bytes);
  return {.name = "histories", .ram_bytes = bytes};
}

// An accelerator's buffers are pinned, and so resident whole. On the CPU only pushes touch theirs.
int64_t HistoryNeeds::pool_bytes() const {
  const int64_t own = run_->batches.largest.own;
  const int64_t rows =
      run_->accelerated() ? stores_.buffers * stores_.buffer_rows : (stores_.buffers + 1) / 2 * own;
  return (rows + (place() == Place::kDisk ? own : 0)) * stores_.buffer_width * kFloatBytes;
}

int64_t HistoryNeeds::inference_bytes() const {
  if (place() == Place::kDisk || run_->batches.largest.halo == 0) return 0;
  const Schema& graph = run_->work.graph;
  const bool copied =
      run_->placement.features_on_disk || graph.feature_entries || graph.node_ids() > 0;
  const bool read_in_place =
      run_->options.history.type == RowType::kFp32 && place() == Place::kDevice;
  std::vector<int64_t> outputs = widths();
  outputs.push_back(run_->work.task.outputs);

  // Rows that are read in place are mapped to a narrower width all at once.
  int64_t mapped = 0;
  int64_t input = copied ? 0 : graph.feature_width;
  for (const int64_t output : outputs) {
    if (output < input && !run_->accelerated()) mapped = std::max(mapped, output);
    input = read_in_place ? output : 0;
  }
  const int64_t scratch = stores_.shared_only ? inference_scratch_width(widths()) : 0;
  return shape_.own_nodes * ((kFloatBytes * (scratch + mapped)) + carried_row());
}

// Lasting batches each have a block for their halo. Otherwise there is a row for each node.
int64_t HistoryNeeds::gradient_rows(int64_t nodes) const {
  if (!run_->placement.gradients || widths().empty()) return 0;
  return redraws_groups(run_->placement.batching) || run_->work.ranks > 1 ? nodes
                                                                          : run_->batches.all_halos;
}

PlanItem HistoryNeeds::gradient_item() const {
  constexpr int64_t kIndexBytes = 12;
  const int64_t rows = gradient_rows(shape_.own_nodes);
  PlanItem item{.name = "gradient histories", .ram_bytes = kIndexBytes * rows};
  int64_t& on_host = place() == Place::kDisk ? item.disk_bytes : item.ram_bytes;
  (on_accelerator() ? item.device_bytes : on_host) += rows * float_row();
  return item;
}

}  // namespace hindsight
