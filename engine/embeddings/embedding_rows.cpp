#include <algorithm>
#include <numeric>

#include <ATen/ops/cat.h>

#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/engine/embeddings/embedding_rows.h>
#include <hindsight/engine/ranks/saved_rows.h>
#include <hindsight/history/device_ids.h>
#include <hindsight/history/transfer_queue.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {
namespace {

int64_t rows_in_buffer(int64_t width) {
  return kEmbeddingBufferBytes / checked_store_bytes(1, width);
}

}  // namespace

at::Tensor EmbeddingRows::pull(std::span<const NodeId> ids) {
  if (std::ssize(ids) <= rows_per_transfer_) return rows_.pull(ids);
  std::vector<at::Tensor> pieces;
  for (int64_t first = 0; first < std::ssize(ids); first += rows_per_transfer_) {
    pieces.push_back(
        rows_.pull(ids.subspan(first, std::min(rows_per_transfer_, std::ssize(ids) - first))));
  }
  return at::cat(pieces);
}

void EmbeddingRows::push(std::span<const NodeId> ids, const at::Tensor& values) {
  ++version_;
  for (int64_t first = 0; first < std::ssize(ids); first += rows_per_transfer_) {
    const int64_t count = std::min(rows_per_transfer_, std::ssize(ids) - first);
    rows_.push(values.narrow(0, first, count), blocks_of(ids.subspan(first, count)));
  }
}

EmbeddingHome::EmbeddingHome(const TrainOptions& options, std::shared_ptr<Disk> disk,
                             int64_t cached_rows)
    : place_(options.embedding.place),
      disk_(place_ == Place::kDisk ? std::move(disk) : nullptr),
      cache_{unplanned(options.storage.cache_policy), cached_rows} {
  if (!options.accelerator) return;
  uploader_ = std::make_shared<Uploader>(options.accelerator);
  if (place_ == Place::kDevice) return;
  queue_ = std::make_shared<TransferQueue>(options.accelerator, kEmbeddingBuffers,
                                           kEmbeddingBufferBytes);
}

std::shared_ptr<RowStore> EmbeddingHome::host_store(int64_t rows, int64_t width,
                                                    int64_t cached_rows) const {
  if (!disk_) return ram_store(rows, width);
  return file_store(BlockFile::scratch(disk_, checked_store_bytes(rows, width)), rows, width,
                    RowType::kFp32, {cache_.policy, cached_rows});
}

EmbeddingRows EmbeddingHome::make(int64_t rows, int64_t width) {
  const at::Device where = device::tensor_device(uploader_ ? &uploader_->accelerator() : nullptr);
  if (uploader_ && !queue_)
    return {History::on_accelerator(rows, width, std::make_shared<DeviceIds>(uploader_)), where,
            rows};
  const int64_t at_once = queue_ ? rows_in_buffer(width) : rows;
  if (queue_ && place_ == Place::kPinned) {
    return {History::pinned(rows, width, queue_), where, at_once};
  }
  const std::shared_ptr<RowStore> store = host_store(rows, width, cache_.rows);
  stores_.push_back(store);
  return {History(store, queue_), where, at_once};
}

EmbeddingRows EmbeddingHome::make_spare(int64_t rows, int64_t width) const {
  return {History(host_store(rows, width, 0)), at::kCPU, rows};
}

CacheCounts EmbeddingHome::cache_counts() const {
  CacheCounts counts;
  for (const std::weak_ptr<RowStore>& known : stores_) {
    if (const auto store = known.lock()) counts += store->cache_counts();
  }
  return counts;
}

void EmbeddingHome::synchronize() const {
  if (queue_) queue_->synchronize();
}

}  // namespace hindsight
