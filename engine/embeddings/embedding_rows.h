#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <hindsight/engine/train_options.h>
#include <hindsight/history/history.h>
#include <hindsight/history/stores.h>
#include <hindsight/history/transfer_queue.h>

namespace hindsight {

/// The rows of an EmbeddingTable, or of its optimiser's state, in the store of a history. Unlike a
/// history's, any number of them may travel at once.
class EmbeddingRows {
 public:
  EmbeddingRows(History rows, at::Device device, int64_t rows_per_transfer)
      : rows_(std::move(rows)), device_(device), rows_per_transfer_(rows_per_transfer) {}

  int64_t width() const { return rows_.width(); }
  /// Changes with every write.
  int64_t version() const { return version_; }

  /// The rows of the rising `ids`, on the device that computes.
  at::Tensor pull(std::span<const NodeId> ids);
  void push(std::span<const NodeId> ids, const at::Tensor& values);

  /// Cuts all rows into pieces of a few MiB, which the rest move from and to the CPU.
  void for_each_range(std::string_view task, const Reporter& reporter,
                      const std::function<void(NodeRange)>& visit) const;
  at::Tensor read(NodeRange range);
  void write(NodeRange range, const at::Tensor& values);
  void write(std::span<const NodeId> ids, const at::Tensor& values);

 private:
  History rows_;
  at::Device device_;
  int64_t rows_per_transfer_;
  int64_t version_ = 0;
};

/// The place where a table and all that goes with it are kept.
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

}  // namespace hindsight
