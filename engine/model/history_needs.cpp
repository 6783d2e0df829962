#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/engine/model/history_needs.h>
#include <hindsight/engine/storage/placement.h>

namespace hindsight {

// Stores on disk have layouts of their own. A rounding type must round the own rows of inference in
// every store alike, so those too stay in the history.
HistoryLayout choose_history_layout(const ClusterBatches& plan, const std::vector<int64_t>& widths,
                                    const HistoryOptions& options) {
  HistoryLayout shared = HistoryLayout::shared_nodes(plan);
  const bool may_drop_rows = options.place != Place::kDisk && options.type == RowType::kFp32;
  const bool saves = plan.shared_nodes() == 0 ||
                     (may_drop_rows && dropping_unshared_rows_saves(widths, plan.shared_nodes(),
                                                                    plan.clusters().num_nodes()));
  return saves ? shared : HistoryLayout::own_nodes(plan);
}

int64_t largest_transfer(const ClusterBatches& plan) {
  const ClusterBatches inference =
      plan.with({.batch_size = plan.options().batch_size, .batching = Batching::kInOrder});
  return std::max(
      {plan.max_own(), plan.max_halo(), inference.max_own(), inference.max_halo(), int64_t{1}});
}

Place choose_history_place(const SubgraphLoader& loader, int64_t total_width,
                           const HistoryOptions& options) {
  const Accelerator* accelerator = loader.options().accelerator.get();
  const bool on_accelerator = accelerator != nullptr && options.place == Place::kDevice;
  const bool pinned = options.place == Place::kPinned;
  if (options.make_store && (on_accelerator || pinned || options.place == Place::kDisk ||
                             options.type != RowType::kFp32)) {
    throw InputError(
        "a store of your own is neither pinned nor on the device, and chooses its own type and "
        "medium; set history to ram");
  }
  const bool packed = accelerator != nullptr && options.type != RowType::kFp32;
  if (packed && (on_accelerator || pinned)) {
    throw InputError("histories on the device or in pinned memory are fp32; set history to ram");
  }
  if (pinned && accelerator == nullptr) return Place::kRam;
  if (options.place != Place::kAuto && !on_accelerator) return options.place;
  const bool pooled = options.pool_size != 0 || options.buffer_size != 0 || options.make_store ||
                      packed || (accelerator == nullptr && options.transfers == Transfers::kSync);
  if (pooled && !on_accelerator) return Place::kRam;
  if (accelerator == nullptr) return Place::kDevice;

  // With the rows that layer-wise inference adds, neither layout takes more than this.
  const int64_t bytes = loader.plan().own_nodes() * total_width * int64_t{sizeof(float)};
  const int64_t free = accelerator->free_bytes();
  if (on_accelerator && bytes > free) {
    throw InputError(
        "histories need up to {} MiB, but the device has {} MiB free; set history to ram",
        bytes >> 20, free >> 20);
  }
  return on_accelerator || bytes <= free / 2 ? Place::kDevice : Place::kRam;
}

std::shared_ptr<TransferQueue> make_transfer_queue(const SubgraphLoader& loader, Place place,
                                                   const std::vector<int64_t>& widths,
                                                   int64_t needed, const HistoryOptions& options) {
  if (widths.empty() || (place == Place::kDevice && options.buffer_size == 0)) return nullptr;
  if (options.buffer_size != 0 && options.buffer_size < needed) {
    throw InputError(
        "buffer-size {} is too small: these batches move up to {} rows at once; set it to at "
        "least {}, or leave it out",
        options.buffer_size, needed, needed);
  }
  if (place == Place::kDevice) return nullptr;
  const int64_t rows =
      std::clamp<int64_t>(options.buffer_size, needed, loader.graph()->num_nodes());
  const std::shared_ptr<Device> accelerator = loader.options().accelerator;
  return std::make_shared<TransferQueue>(
      accelerator ? accelerator : cpu_device(options.transfers),
      pool_buffers(options, std::ssize(widths)),
      rows * std::ranges::max(widths) * static_cast<int64_t>(sizeof(float)));
}

}  // namespace hindsight
