#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include <hindsight/history/row_store.h>
#include <hindsight/kernels/rows.h>

namespace hindsight {

class DeviceIds;
class HistoryBacking;
class TransferQueue;

/// Rows on their way from a History. Destroying them before `get` is safe.
class PendingRows {
 public:
  explicit PendingRows(std::function<Rows()> arrive) : arrive_(std::move(arrive)) {}

  /// Orders later computation after the arrival, and returns the rows. They are constants.
  Rows get();

 private:
  std::function<Rows()> arrive_;
};

/// One layer's embeddings as they were last pushed. A pull always sees the pushes before it and
/// none after it. One thread uses a History; its copies share the rows.
class History {
 public:
  /// Zeroed rows in RAM.
  History(int64_t rows, int64_t width);
  /// Rows are copied at once, and read in place where the store allows it. With a `queue`, they
  /// travel through its pool instead.
  explicit History(std::shared_ptr<RowStore> store, std::shared_ptr<TransferQueue> queue = {});

  int64_t rows() const;
  int64_t width() const;

  /// Stores blocks of `x`, which is on the device that computes, and may be changed at once.
  void push(const at::Tensor& x, std::span<const RowBlock> blocks);
  /// Stores all of `x`, from `first_row` on.
  void push(const at::Tensor& x, int64_t first_row);

  /// Starts fetching the rows `ids`, which must rise.
  PendingRows start_pull(Rows::Ids ids);
  /// The rows `ids`, in any order, as a tensor of their own. An accelerator is not waited for, so
  /// there a store's failure surfaces in a later call.
  at::Tensor pull(std::span<const NodeId> ids);

  /// The rows themselves if they are in an accelerator's memory, for callers whose ids are there
  /// too. Otherwise undefined.
  at::Tensor device_matrix() const;

  /// Zeroed rows in pinned RAM, which the accelerator of `queue` writes and reads in place.
  static History pinned(int64_t rows, int64_t width, std::shared_ptr<TransferQueue> queue);
  /// Zeroed rows in the memory of the accelerator that `ids` uploads to.
  static History on_accelerator(int64_t rows, int64_t width, std::shared_ptr<DeviceIds> ids);

 private:
  explicit History(std::shared_ptr<HistoryBacking> backing) : backing_(std::move(backing)) {}

  std::shared_ptr<HistoryBacking> backing_;
};

}  // namespace hindsight
