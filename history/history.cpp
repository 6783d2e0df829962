#include <algorithm>
#include <memory>

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include <hindsight/core/error.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/core/timers.h>
#include <hindsight/history/device_ids.h>
#include <hindsight/history/history.h>
#include <hindsight/history/transfer_queue.h>
#include <hindsight/kernels/device/move_rows.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/front.h>
#include <hindsight/runtime/gpu.h>

namespace hindsight {

// Where a History's rows are, and how they get there and back. History has checked the arguments.
class HistoryBacking {
 public:
  HistoryBacking(int64_t rows, int64_t width, at::Device device)
      : rows(rows), width(width), device(device) {}
  virtual ~HistoryBacking() = default;

  virtual void push(const at::Tensor& x, std::span<const RowBlock> blocks) = 0;
  // Copies the rows `ids`, in any order.
  virtual PendingRows copy(Rows::Ids ids) = 0;
  // The rows of the rising `ids`, perhaps without a copy.
  virtual PendingRows read(Rows::Ids ids) { return copy(std::move(ids)); }
  virtual at::Tensor device_matrix() const { return {}; }

  int64_t rows;
  int64_t width;
  at::Device device;  // Of the tensors that are pushed and pulled.
};

namespace {

void check_pulled_ids(std::span<const NodeId> ids, int64_t rows) {
  const auto stray = std::ranges::find_if(ids, [&](NodeId id) { return id < 0 || id >= rows; });
  if (stray != ids.end())
    throw InputError("History::pull: no row {} in a history of {} rows", *stray, rows);
}

class DirectBacking final : public HistoryBacking {
 public:
  explicit DirectBacking(std::shared_ptr<RowStore> store)
      : HistoryBacking(store->rows(), store->width(), at::kCPU), store_(std::move(store)) {
    if (store_->data() == nullptr) return;
    const c10::InferenceMode tracked(false);  // Inference tensors count no versions.
    // NOLINTNEXTLINE(*-const-cast): LibTorch has no read-only tensors; this one is never written
    auto* data = const_cast<float*>(store_->data());
    matrix_ = at::from_blob(data, {rows, width}, [alive = store_](void*) {}, at::kFloat);
  }

  void push(const at::Tensor& x, std::span<const RowBlock> blocks) override {
    store_->write(blocks, x.const_data_ptr<float>());
    if (matrix_.defined()) matrix_.unsafeGetTensorImpl()->bump_version();
  }
  PendingRows copy(Rows::Ids ids) override {
    const at::Tensor out = at::empty({std::ssize(*ids), width}, at::kFloat);
    store_->gather(*ids, out.data_ptr<float>());
    return PendingRows([copied = Rows(out)] { return copied; });
  }
  PendingRows read(Rows::Ids ids) override {
    if (!matrix_.defined()) return copy(std::move(ids));
    return PendingRows([in_place = Rows::in_place(matrix_, std::move(ids))] { return in_place; });
  }

 private:
  std::shared_ptr<RowStore> store_;
  at::Tensor matrix_;  // The store's memory, if it can be read in place.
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
  AcceleratorBacking(int64_t rows, int64_t width, std::shared_ptr<DeviceIds> ids)
      : HistoryBacking(rows, width, device::tensor_device(&ids->accelerator())),
        ids_(std::move(ids)),
        matrix_(at::zeros({rows, width}, at::TensorOptions(at::kFloat).device(device))) {}

  void push(const at::Tensor& x, std::span<const RowBlock> blocks) override {
    if (blocks.size() == 1) {
      const auto [batch_row, store_row, count] = blocks.front();
      device::move_rows(x.narrow(0, batch_row, count), {}, matrix_.narrow(0, store_row, count), {});
    } else if (!blocks.empty()) {
      const at::Tensor ids = ids_->pushed(blocks);
      device::move_rows(x, ids[0], matrix_, ids[1]);
    }
  }

  PendingRows copy(Rows::Ids ids) override {
    const int64_t count = std::ssize(*ids);
    const bool one_run =
        count == 0 || (ids->back() - ids->front() + 1 == count && rises_strictly(*ids));
    const at::Tensor out = one_run ? matrix_.narrow(0, count > 0 ? ids->front() : 0, count).clone()
                                   : device::gathered(matrix_, ids_->pulled(ids));
    return PendingRows([copied = Rows(out)] { return copied; });
  }

  at::Tensor device_matrix() const override { return matrix_; }

 private:
  std::shared_ptr<DeviceIds> ids_;
  at::Tensor matrix_;
};

}  // namespace

Rows PendingRows::get() {
  const PhaseTimer timer(Phase::kHistory);
  return arrive_();
}

History::History(int64_t rows, int64_t width) : History(ram_store(rows, width)) {}

History::History(std::shared_ptr<RowStore> store, std::shared_ptr<TransferQueue> queue) {
  if (queue) {
    backing_ = std::make_shared<QueuedBacking>(QueuedStore{std::move(store)}, std::move(queue));
  } else {
    backing_ = std::make_shared<DirectBacking>(std::move(store));
  }
}

History History::pinned(int64_t rows, int64_t width, std::shared_ptr<TransferQueue> queue) {
  const auto memory = queue->device().allocate_staging(checked_store_bytes(rows, width));
  auto* floats = reinterpret_cast<float*>(memory.get());
  return History(std::make_shared<QueuedBacking>(
      QueuedStore{.rows = ram_store(rows, width, {memory, floats}), .pinned = floats},
      std::move(queue)));
}

History History::on_accelerator(int64_t rows, int64_t width, std::shared_ptr<DeviceIds> ids) {
  checked_store_bytes(rows, width);
  return History(std::make_shared<AcceleratorBacking>(rows, width, std::move(ids)));
}

int64_t History::rows() const { return backing_->rows; }
int64_t History::width() const { return backing_->width; }
at::Tensor History::device_matrix() const { return backing_->device_matrix(); }

void History::push(const at::Tensor& x, std::span<const RowBlock> blocks) {
  const PhaseTimer timer(Phase::kHistory);
  const TraceRange trace("push");
  check_tensor("History::push", "x", x, {kAnySize, width()});
  if (x.device() != backing_->device) {
    throw InputError("History::push: x must be on {}, got {}", backing_->device.str(),
                     x.device().str());
  }
  for (const auto& [batch_row, store_row, count] : blocks) {
    if (std::min({batch_row, store_row, count}) < 0 || count > x.size(0) - batch_row ||
        count > rows() - store_row) {
      throw InputError("History::push: cannot copy {} rows from row {} of {} to row {} of {}",
                       count, batch_row, x.size(0), store_row, rows());
    }
  }
  backing_->push(x.detach().contiguous(), blocks);
}

void History::push(const at::Tensor& x, int64_t first_row) {
  const RowBlock all{.store_row = first_row, .count = Rows(x).size()};
  push(x, {&all, 1});
}

PendingRows History::start_pull(Rows::Ids ids) {
  const PhaseTimer timer(Phase::kHistory);
  const TraceRange trace("pull");
  check_pulled_ids(*ids, rows());
  return backing_->read(std::move(ids));
}

at::Tensor History::pull(std::span<const NodeId> ids) {
  const PhaseTimer timer(Phase::kHistory);
  check_pulled_ids(ids, rows());
  return backing_->copy(std::make_shared<std::vector<NodeId>>(ids.begin(), ids.end()))
      .get()
      .tensor();
}

}  // namespace hindsight
