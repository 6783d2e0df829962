#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include <hindsight/history/backing.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {
namespace {

class DirectBacking final : public HistoryBacking {
 public:
  explicit DirectBacking(const std::shared_ptr<RowStore>& store)
      : HistoryBacking(store->rows(), store->width(), at::kCPU), store_(store) {
    if (store->data() == nullptr) return;
    const c10::InferenceMode tracked(false);  // Inference tensors count no versions.
    // NOLINTNEXTLINE(*-const-cast): LibTorch has no read-only tensors; this one is never written
    auto* data = const_cast<float*>(store->data());
    table_ = at::from_blob(data, {rows, width}, [store](void*) {}, at::kFloat);
  }

  void push(const at::Tensor& x, std::span<const RowBlock> blocks) override {
    store_->write(blocks, x.const_data_ptr<float>());
    if (table_.defined()) table_.unsafeGetTensorImpl()->bump_version();
  }
  PendingRows copy(Rows::Ids ids) override {
    const at::Tensor out = at::empty({std::ssize(*ids), width}, at::kFloat);
    store_->gather(*ids, out.data_ptr<float>());
    return PendingRows([copied = Rows(out)] { return copied; });
  }
  PendingRows read(Rows::Ids ids) override {
    if (!table_.defined()) return copy(std::move(ids));
    return PendingRows([in_place = Rows::in_place(table_, std::move(ids))] { return in_place; });
  }

 private:
  std::shared_ptr<RowStore> store_;
  at::Tensor table_;  // The store's memory, if it can be read in place.
};

// A host tensor that a worker is filling, and that must not be freed before it has finished.
struct HostArrival {
  at::Tensor rows;
  EventPtr event;

  ~HostArrival() {
    try {
      if (event) event->synchronize();
    } catch (...) {  // NOLINT(bugprone-empty-catch): nobody wants these rows; the stream remembers
    }
  }
};

class QueuedBacking final : public HistoryBacking {
 public:
  QueuedBacking(QueuedStore store, std::shared_ptr<TransferQueue> queue)
      : HistoryBacking(store.rows->rows(), store.rows->width(),
                       device::tensor_device(queue->device().accelerator())),
        store_(std::move(store)),
        queue_(std::move(queue)) {}

  void push(const at::Tensor& x, std::span<const RowBlock> blocks) override {
    queue_->push(store_, blocks, x.const_data_ptr<float>());
  }

  PendingRows copy(Rows::Ids ids) override {
    const std::array shape{std::ssize(*ids), width};
    if (Accelerator* accelerator = queue_->device().accelerator()) {
      return PendingRows(
          [queue = queue_, accelerator, shape, arrival = queue_->pull(store_, std::move(ids))] {
            arrival.join(*accelerator);
            return device::tensor_over(*accelerator, arrival.memory.front(), shape, at::kFloat);
          });
    }
    const auto arrival = std::make_shared<HostArrival>();
    arrival->rows = at::empty(shape, at::kFloat);
    arrival->event = queue_->pull(store_, std::move(ids), arrival->rows.data_ptr<float>());
    return PendingRows([queue = queue_, arrival] {
      queue->await(arrival->event);
      return arrival->rows;
    });
  }

 private:
  QueuedStore store_;
  std::shared_ptr<TransferQueue> queue_;
};

// Everything but the upload of ids runs on the compute stream, whose order is all that is needed.
class AcceleratorBacking final : public HistoryBacking {
 public:
  AcceleratorBacking(int64_t rows, int64_t width, std::shared_ptr<Uploader> uploader)
      : HistoryBacking(rows, width, device::tensor_device(&uploader->accelerator())),
        uploader_(std::move(uploader)),
        table_(at::zeros({rows, width}, at::TensorOptions(at::kFloat).device(device))) {}

  void push(const at::Tensor& x, std::span<const RowBlock> blocks) override {
    std::vector<NodeId> from;
    std::vector<NodeId> to;
    for (const auto& [batch_row, store_row, count] : blocks) {
      for (int64_t i = 0; i < count; ++i) {
        from.push_back(static_cast<NodeId>(batch_row + i));
        to.push_back(static_cast<NodeId>(store_row + i));
      }
    }
    // Both lists travel as one array, since each upload costs a wait for its worker.
    const int64_t count = std::ssize(from);
    from.insert(from.end(), to.begin(), to.end());
    const at::Tensor ids = upload(std::make_shared<std::vector<NodeId>>(std::move(from)));
    device::move_rows(x, ids.narrow(0, 0, count), table_, ids.narrow(0, count, count));
  }

  PendingRows copy(Rows::Ids ids) override {
    const at::Tensor out = table_.new_empty({std::ssize(*ids), width});
    device::move_rows(table_, upload(ids), out, {});
    return PendingRows([copied = Rows(out)] { return copied; });
  }

 private:
  at::Tensor upload(const Rows::Ids& ids) const {
    device::Shipment shipment(uploader_);
    at::Tensor uploaded = shipment.add(device::tensor_of(ids));
    shipment.join();
    return uploaded;
  }

  std::shared_ptr<Uploader> uploader_;
  at::Tensor table_;
};

}  // namespace

std::shared_ptr<HistoryBacking> direct_backing(const std::shared_ptr<RowStore>& store) {
  return std::make_shared<DirectBacking>(store);
}

std::shared_ptr<HistoryBacking> queued_backing(QueuedStore store,
                                               std::shared_ptr<TransferQueue> queue) {
  return std::make_shared<QueuedBacking>(std::move(store), std::move(queue));
}

std::shared_ptr<HistoryBacking> accelerator_backing(int64_t rows, int64_t width,
                                                    std::shared_ptr<Uploader> uploader) {
  return std::make_shared<AcceleratorBacking>(rows, width, std::move(uploader));
}

}  // namespace hindsight
