#pragma once

#include <memory>

#include <hindsight/history/history.h>
#include <hindsight/history/transfer_queue.h>

namespace hindsight {

/// Where a History's rows are, and how they get there and back. History has checked the arguments.
class HistoryBacking {
 public:
  HistoryBacking(int64_t rows, int64_t width, at::Device device)
      : rows(rows), width(width), device(device) {}
  virtual ~HistoryBacking() = default;

  virtual void push(const at::Tensor& x, std::span<const RowBlock> blocks) = 0;
  /// Copies the rows `ids`, in any order.
  virtual PendingRows copy(Rows::Ids ids) = 0;
  /// The rows of the rising `ids`, perhaps without a copy.
  virtual PendingRows read(Rows::Ids ids) { return copy(std::move(ids)); }

  int64_t rows;
  int64_t width;
  at::Device device;  ///< Of the tensors that are pushed and pulled.
};

/// A store that the computing threads use themselves.
std::shared_ptr<HistoryBacking> direct_backing(const std::shared_ptr<RowStore>& store);
std::shared_ptr<HistoryBacking> queued_backing(QueuedStore store,
                                               std::shared_ptr<TransferQueue> queue);
std::shared_ptr<HistoryBacking> accelerator_backing(int64_t rows, int64_t width,
                                                    std::shared_ptr<Uploader> uploader);

}  // namespace hindsight
