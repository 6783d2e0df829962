#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <hindsight/engine/graph/batch_transit.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/history/history.h>
#include <hindsight/history/stores.h>
#include <hindsight/history/transfer_queue.h>

namespace hindsight {

/// Learned vectors, or their optimiser's state, in the store of a history. Unlike a
/// history's, any number of them may travel at once.
class EmbeddingRows {
 public:
  EmbeddingRows(History rows, at::Device device, int64_t rows_per_transfer)
      : rows_(std::move(rows)), device_(device), rows_per_transfer_(rows_per_transfer) {}

  int64_t size() const { return rows_.rows(); }
  int64_t width() const { return rows_.width(); }
  /// Changes with every write.
  int64_t version() const { return version_; }

  /// The rows of the rising `ids`, on the device that computes.
  at::Tensor pull(std::span<const NodeId> ids);
  void push(std::span<const NodeId> ids, const at::Tensor& values);

  /// The same for `values` on any device.
  void write(std::span<const NodeId> ids, const at::Tensor& values) {
    push(ids, values.to(device_));
  }

 private:
  History rows_;
  at::Device device_;
  int64_t rows_per_transfer_;
  int64_t version_ = 0;
};

/// The place where learned vectors and all that goes with them are kept.
class EmbeddingHome {
 public:
  /// `options.embedding.place` is not kAuto. On `disk`, each store caches `cached_rows`.
  EmbeddingHome(const TrainOptions& options, std::shared_ptr<Disk> disk, int64_t cached_rows);

  /// Zeroed rows.
  EmbeddingRows make(int64_t rows, int64_t width);
  /// The same for a copy that is only moved whole, and so needs no device and no cache.
  EmbeddingRows make_spare(int64_t rows, int64_t width) const;

  const std::shared_ptr<Uploader>& uploader() const { return uploader_; }
  CacheCounts cache_counts() const;
  /// Blocks until all transfers are over, and reports any that failed.
  void synchronize() const;

 private:
  std::shared_ptr<RowStore> host_store(int64_t rows, int64_t width, int64_t cached_rows) const;

  Place place_;
  std::shared_ptr<Disk> disk_;
  CacheOptions cache_;
  // Only with an accelerator.
  std::shared_ptr<Uploader> uploader_;
  std::shared_ptr<TransferQueue> queue_;
  std::vector<std::weak_ptr<RowStore>> stores_;
};

/// The lookup of `rows`, which may repeat, and are negative for none. It reads no value yet.
inline LearnedRows lookup_of(std::vector<NodeId> rows) {
  std::vector<NodeId> ids = rows;
  std::erase_if(ids, [](NodeId row) { return row < 0; });
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  for (NodeId& row : rows) {
    row = static_cast<NodeId>((row < 0 ? ids.end() : std::ranges::lower_bound(ids, row)) -
                              ids.begin());
  }
  return {.ids = std::make_shared<const std::vector<NodeId>>(std::move(ids)),
          .places = std::make_shared<const std::vector<NodeId>>(std::move(rows))};
}

}  // namespace hindsight
