#pragma once

#include <memory>
#include <span>
#include <vector>

#include <hindsight/history/row_store.h>
#include <hindsight/runtime/buffer_pool.h>
#include <hindsight/runtime/uploader.h>

namespace hindsight {

/// A store, and the latest transfers that touch it.
struct QueuedStore {
  std::shared_ptr<RowStore> rows;
  EventPtr last_push;
  EventPtr last_pull;
  /// The store's own matrix, if it is pinned: an accelerator then writes and reads it in place.
  float* pinned = nullptr;
};

/// Moves rows between batches and stores through one pool of buffers, with a stream for each
/// direction. Whenever the work runs, the rows are those that doing each call at once would give.
///
/// One thread queues transfers. A store's failure surfaces in a later call or event.
class TransferQueue {
 public:
  TransferQueue(std::shared_ptr<Device> device, int64_t pool_size, int64_t buffer_bytes);

  /// Stores `blocks` of `batch`. The compute stream takes the rows, so later work on that stream
  /// may change or free them.
  void push(QueuedStore& store, std::span<const RowBlock> blocks, const float* batch);

  /// Gathers the rows `ids` into `out`, which must stay valid until the returned event.
  EventPtr pull(QueuedStore& store, std::shared_ptr<const std::vector<NodeId>> ids, float* out);

  /// On an accelerator: the same, into new memory of its own.
  Arrival pull(QueuedStore& store, std::shared_ptr<const std::vector<NodeId>> ids);

  Device& device() const { return *device_; }

  /// Holds back the compute stream until `event`.
  void await(const EventPtr& event) { device_->compute_stream().wait(event); }

  /// Blocks until every transfer is over.
  void synchronize();

 private:
  // Where the push stream finds a batch's rows, once it has waited for the compute stream.
  struct Taken {
    DeviceMemory copy;
    std::vector<RowBlock> blocks;
  };

  Taken take_on_device(std::span<const RowBlock> blocks, const float* batch, int64_t width);
  void push_pinned(QueuedStore& store, const Taken& taken);
  EventPtr pull_pinned(QueuedStore& store, std::shared_ptr<const std::vector<NodeId>> ids,
                       float* out);
  BufferPool::Slot& take_slot(BufferPool::Use use, int64_t rows, int64_t width);

  std::shared_ptr<Device> device_;
  BufferPool pool_;
  // After the pool, so that they finish before its buffers are freed.
  std::unique_ptr<Stream> pulls_;
  std::unique_ptr<Stream> pushes_;
};

}  // namespace hindsight
