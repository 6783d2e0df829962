#include <algorithm>
#include <numeric>

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <hindsight/core/error.h>
#include <hindsight/core/timers.h>
#include <hindsight/engine/model/history_needs.h>
#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/ranks/row_exchange.h>
#include <hindsight/engine/storage/disk_stores.h>
#include <hindsight/history/device_ids.h>
#include <hindsight/history/transfer_queue.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight {

namespace {

void require_room(const HistoryShape& shape, const HistoryOptions& options, Place place) {
  const int64_t bytes = shape.most_bytes();
  const int64_t free = shape.free_device_bytes.value_or(INT64_MAX);
  if (place == Place::kDevice && bytes > free) {
    throw InputError(
        "histories need up to {} MiB, but the device has {} MiB free; set history to ram",
        bytes >> 20, free >> 20);
  }
  const int64_t needed = shape.largest_transfer;
  if (!shape.widths.empty() && options.buffer_size != 0 && options.buffer_size < needed) {
    throw InputError(
        "buffer-size {} is too small: these batches move up to {} rows at once; set it to at "
        "least {}, or leave it out",
        options.buffer_size, needed, needed);
  }
}

}  // namespace

// Slices, since an index would have to be uploaded, which stalls a GPU.
at::Tensor shared_prefixes(const at::Tensor& own, const ClusterBatches& grouping,
                           const BatchNodes& nodes) {
  std::vector<at::Tensor> prefixes;
  int64_t first = 0;
  for (const int32_t cluster : nodes.clusters) {
    prefixes.push_back(own.narrow(0, first, grouping.shared_prefix(cluster)));
    first += grouping.clusters().nodes(cluster).size();
  }
  return at::cat(prefixes);
}

HistoryShape HistorySet::shape_for(const SubgraphLoader& loader, const std::vector<int64_t>& widths,
                                   const std::vector<int64_t>& carried) {
  const ClusterBatches& grouping = loader.grouping();
  const ClusterBatches inference =
      grouping.with({.batch_size = grouping.options().batch_size, .batching = Batching::kInOrder});
  const Accelerator* accelerator = loader.options().accelerator.get();
  return {.widths = widths,
          .carried = carried,
          .nodes = grouping.clusters().num_nodes(),
          .own_nodes = grouping.own_nodes(),
          .shared_nodes = grouping.shared_nodes(),
          .largest_transfer = std::max({grouping.max_own(), grouping.max_halo(),
                                        inference.max_own(), inference.max_halo(), int64_t{1}}),
          .free_device_bytes =
              accelerator != nullptr ? std::optional(accelerator->free_bytes()) : std::nullopt};
}

HistorySet::HistorySet(const SubgraphLoader& loader, const HistoryShape& shape,
                       const HistoryOptions& options, std::shared_ptr<const DiskStores> disk)
    : graph_(loader.graph()),
      chosen_(shape, options),
      layout_(chosen_.shared_only ? HistoryLayout::shared_nodes(loader.grouping())
                                  : HistoryLayout::own_nodes(loader.grouping())),
      type_(options.type),
      rows_per_transfer_(shape.largest_transfer),
      early_(shape.widths.size()),
      early_shared_(shape.widths.size()) {
  const std::vector<int64_t>& widths = shape.widths;
  require_room(shape, options, chosen_.place);
  if (chosen_.buffers > 0) {
    const std::shared_ptr<Device> accelerator = loader.options().accelerator;
    queue_ = std::make_shared<TransferQueue>(
        accelerator ? accelerator : cpu_device(options.transfers), chosen_.buffers,
        checked_store_bytes(chosen_.buffer_rows, chosen_.buffer_width));
  }
  if (place() == Place::kDisk) {
    disk_ = disk ? std::move(disk)
                 : std::make_shared<const DiskStores>(std::make_shared<Disk>(), loader.grouping(),
                                                      CacheOptions());
  }
  if (loader.options().accelerator && place() == Place::kDevice) {
    device_ids_ =
        std::make_shared<DeviceIds>(std::make_shared<Uploader>(loader.options().accelerator));
    if (layout_.rows() > 0 && !layout_.keeps_all() && !shard_of(*graph_)->divided()) {
      const auto rows = std::make_shared<const std::vector<NodeId>>(layout_.row_of_each_node());
      row_of_node_ = device::uploaded(device::tensor_of(rows), device_ids_->uploader());
    }
  }
  for (const int64_t width : widths) histories_.push_back(make_history(width, options));
  if (options.gradients != true || loader.grouping().shared_nodes() == 0) return;
  make_gradients(loader, widths);
}

void HistorySet::make_gradients(const SubgraphLoader& loader, const std::vector<int64_t>& widths) {
  // They have ids of their own, or they and the histories would displace each other's.
  const auto ids = device_ids_ ? std::make_shared<DeviceIds>(device_ids_->uploader()) : nullptr;
  const auto make_rows = [&](const std::shared_ptr<const GradientLayout>& layout, int64_t width) {
    if (ids) return gradients_on_device(layout, width, ids);
    const int64_t rows = layout->rows().own_rows();
    return gradients_on_host(
        layout,
        disk_ ? scratch_store(disk_->disk(), rows, width, RowType::kFp32) : ram_store(rows, width),
        loader.options().accelerator ? queue_ : nullptr);
  };
  gradients_ =
      std::make_unique<GradientHistories>(loader.grouping(), shard_of(*graph_), widths, make_rows);
}

History HistorySet::make_history(int64_t width, const HistoryOptions& options) {
  const int64_t rows = layout_.rows();
  if (device_ids_) return History::on_accelerator(rows, width, device_ids_);
  if (place() == Place::kPinned) return History::pinned(rows, width, queue_);
  std::shared_ptr<RowStore> store;
  if (options.make_store) {
    store = options.make_store(rows, width);
  } else {
    store = disk_ && rows > 0 ? disk_->for_halos(width, type_) : packed_store(rows, width, type_);
  }
  if (!store || store->rows() != rows || store->width() != width) {
    throw InputError("make_store must return a store of {} rows of width {}", rows, width);
  }
  return History(stores_.emplace_back(std::move(store)), queue_);
}

History HistorySet::scratch(int64_t width) const {
  const int64_t rows = shard_of(*graph_)->own_rows();
  if (device_ids_) return History::on_accelerator(rows, width, device_ids_);
  if (disk_) return History(scratch_store(disk_->disk(), rows, width, RowType::kFp32), queue_);
  if (queue_ && queue_->device().accelerator() != nullptr)
    return History(ram_store(rows, width), queue_);
  // A tensor's memory, because the tensor cache has pages to spare between training steps.
  const auto memory = std::make_shared<at::Tensor>(at::empty({rows, width}, at::kFloat));
  return History(ram_store(rows, width, {memory, memory->data_ptr<float>()}));
}

int64_t HistorySet::bytes() const {
  int64_t bytes = gradients_ ? gradients_->bytes() : 0;
  for (const History& history : histories_)
    bytes += history.rows() * row_bytes(type_, history.width());
  return bytes;
}

CacheCounts HistorySet::cache_counts() const {
  CacheCounts counts;
  for (const auto& store : stores_) counts += store->cache_counts();
  return counts;
}

void HistorySet::expect(const Batch& batch) {
  // It names nodes, not rows, and knows nothing of what other ranks will ask for.
  if (!batch.transit->ahead.halos || !layout_.keeps_all() || batch.transit->route) return;
  for (const auto& store : stores_) store->expect(batch.transit->ahead.halos);
}

// All at once, so that no collective depends on what the model does.
void HistorySet::send_halos(Batch& batch) {
  const PhaseTimer timer(Phase::kHistory);
  for (int layer = static_cast<int>(batch.transit->shared_pulls.size());
       layer < std::ssize(histories_); ++layer) {
    const std::shared_ptr<SharedPull> early = std::exchange(early_shared_[layer], nullptr);
    batch.transit->shared_pulls.push_back(early && early->route() == batch.transit->route
                                              ? early
                                              : share(layer, batch.transit->route));
    batch.transit->shared_pulls.back()->send();
  }
}

void HistorySet::start_pulls(Batch& batch) {
  if (batch.transit->route) {
    send_halos(batch);
    return;
  }
  if (!queue_ || !batch.transit->pulls.empty()) return;
  const PhaseTimer timer(Phase::kHistory);
  expect(batch);
  const auto rows = std::make_shared<std::vector<NodeId>>(layout_.rows_of(batch.nodes->halo));
  for (size_t layer = 0; layer < histories_.size(); ++layer) {
    const std::optional<EarlyPull> early = std::exchange(early_[layer], std::nullopt);
    batch.transit->pulls.push_back(early && early->reader->halo == batch.nodes->halo
                                       ? early->rows
                                       : histories_[layer].start_pull(rows));
  }
}

Rows HistorySet::exchange(int layer, const at::Tensor& x, Batch& batch) {
  const PhaseTimer timer(Phase::kHistory);
  start_pulls(batch);
  push(layer, x, batch);
  if (batch.transit->route) {
    if (batch.transit->ahead.route && reads_ahead())
      early_shared_[layer] = share(layer, batch.transit->ahead.route);
    return batch.transit->shared_pulls[layer]->get();
  }
  if (reads_in_place(batch)) return pull_halo(layer, batch);
  if (!queue_) return start_pull(layer, batch.nodes->halo).get();
  // No earlier, since the next batch must see this push; a whole step is left to hide it.
  if (const auto& next = batch.transit->ahead.next; next && reads_ahead()) {
    early_[layer] = EarlyPull{next, start_pull(layer, next->halo)};
  }
  Rows halo = batch.transit->pulls[layer].get();
  // A second pass over this batch must pull afresh.
  if (layer + 1 == std::ssize(histories_)) batch.transit->pulls.clear();
  return halo;
}

PendingRows HistorySet::start_pull(int layer, std::span<const NodeId> nodes) {
  return histories_[layer].start_pull(
      std::make_shared<std::vector<NodeId>>(layout_.rows_of(nodes)));
}

std::function<Rows()> HistorySet::start_pieces(int layer, std::span<const NodeId> rows) {
  std::vector<PendingRows> pieces;
  do {
    const auto some =
        rows.first(queue_ ? std::min(rows_per_transfer_, std::ssize(rows)) : std::ssize(rows));
    pieces.push_back(histories_[layer].start_pull(
        std::make_shared<std::vector<NodeId>>(some.begin(), some.end())));
    rows = rows.subspan(some.size());
  } while (!rows.empty());
  return [pieces]() mutable -> Rows {
    if (pieces.size() == 1) return pieces.front().get();
    std::vector<at::Tensor> parts;
    parts.reserve(pieces.size());
    for (PendingRows& piece : pieces) parts.push_back(piece.get().tensor());
    return at::cat(parts);
  };
}

Rows HistorySet::pull(int layer, std::span<const NodeId> nodes) {
  return start_pieces(layer, layout_.rows_of(nodes))();
}

std::shared_ptr<SharedPull> HistorySet::share(int layer,
                                              const std::shared_ptr<const Route>& route) {
  return std::make_shared<SharedPull>(
      route, type_,
      start_pieces(layer, layout_.keeps_all() ? route->places : layout_.rows_of(route->held)));
}

at::Tensor HistorySet::device_rows(const Batch& batch, bool of_halo) {
  const int64_t own = std::ssize(batch.nodes->own);
  const at::Tensor& all = batch.transit->device_nodes;
  const at::Tensor nodes = of_halo ? all.slice(0, own) : all.slice(0, 0, own);
  return row_of_node_.defined() ? row_of_node_.index_select(0, nodes) : nodes;
}

Rows HistorySet::pull_halo(int layer, const Batch& batch) {
  if (reads_in_place(batch))
    return rows_on_device(histories_[layer].device_matrix(), device_rows(batch, /*of_halo=*/true));
  return batch.transit->route ? share(layer, batch.transit->route)->get()
                              : pull(layer, batch.nodes->halo);
}

void HistorySet::push(int layer, const at::Tensor& x, const BatchNodes& nodes) {
  early_[layer].reset();
  early_shared_[layer].reset();
  histories_[layer].push(x, layout_.blocks(nodes));
}

void HistorySet::push(int layer, const at::Tensor& x, const Batch& batch) {
  const at::Tensor matrix = histories_[layer].device_matrix();
  // History names the mistake if `x` is on another device.
  if (!reads_in_place(batch) || x.device() != matrix.device()) {
    push(layer, x, *batch.nodes);
  } else if (matrix.size(0) > 0) {
    device::move_rows(x.detach().contiguous(), {}, matrix, device_rows(batch, /*of_halo=*/false));
  }
}

at::Tensor HistorySet::pull_shared(int layer, const BatchNodes& nodes,
                                   const std::vector<int64_t>& rows) {
  if (disk_ && layout_.keeps_all()) {  // A disk gives a whole batch sooner than parts of it.
    const at::Tensor own = pull(layer, nodes.own).tensor();
    return own.index_select(0, at::tensor(rows, at::kLong).to(own.device()));
  }
  std::vector<NodeId> shared;
  std::ranges::transform(rows, std::back_inserter(shared), [&](int64_t r) { return nodes.own[r]; });
  return pull(layer, shared).tensor();
}

void HistorySet::synchronize() {
  const PhaseTimer timer(Phase::kHistory);
  if (gradients_) gradients_->settle();
  if (queue_) queue_->synchronize();
}

}  // namespace hindsight
