#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include <ATen/ops/empty.h>

#include <hindsight/core/parallel.h>
#include <hindsight/engine/model/gradient_rows.h>
#include <hindsight/engine/ranks/saved_rows.h>
#include <hindsight/history/device_ids.h>
#include <hindsight/history/transfer_queue.h>
#include <hindsight/kernels/cpu/aggregate.h>
#include <hindsight/kernels/device/move_rows.h>
#include <hindsight/kernels/device/sums.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/front.h>

namespace hindsight {
namespace {

// The stores are the gradient histories' own, so rows in RAM are changed in place.
cpu::Matrix in_place(const RowStore& store) {
  // NOLINTNEXTLINE(*-const-cast): see above
  return {const_cast<float*>(store.data()), store.rows(), store.width(), store.width()};
}

Rows::Ids shared_ids(std::vector<NodeId> ids) {
  return std::make_shared<const std::vector<NodeId>>(std::move(ids));
}

// A store as batches use it, so that a History can run both steps on its workers. A write leaves
// gradients in the layout's rows. A gather names a batch's own rows, and gives what they are owed.
class Mailbox final : public RowStore {
 public:
  Mailbox(std::shared_ptr<const GradientLayout> layout, std::shared_ptr<RowStore> store)
      : layout_(std::move(layout)), store_(std::move(store)) {}

  int64_t rows() const override { return std::max<int64_t>(store_->rows(), layout_->num_nodes()); }
  int64_t width() const override { return store_->width(); }

  // The blocks cover `batch` in order.
  void write(std::span<const RowBlock> blocks, const float* batch) override {
    if (layout_->has_blocks()) {
      store_->write(blocks, batch);
      return;
    }
    std::vector<NodeId> ids;
    for (const RowBlock& block : blocks) {
      for (int64_t i = 0; i < block.count; ++i)
        ids.push_back(static_cast<NodeId>(block.store_row + i));
    }
    if (const cpu::Matrix sums = in_place(*store_)) {
      add_rows(sums, ids, {cpu::ConstMatrix{batch, std::ssize(ids), width(), width()}});
      return;
    }
    std::vector<float> sums = stored(ids);
    std::ranges::transform(sums, std::span(batch, sums.size()), sums.begin(), std::plus());
    store_->write(blocks, sums.data());
  }

  void gather(std::span<const NodeId> own, float* out) const override {
    if (own.empty()) return;
    if (layout_->has_blocks()) {
      const GradientLayout::Slots& slots = layout_->slots_of(own.front());
      const std::vector<float> left = stored(slots.read);
      const cpu::ConstMatrix terms{left.data(), std::ssize(slots.read), width(), width()};
      cpu::aggregate({.inner = cpu::edges_of(slots.readers, false, {terms}),
                      .out = {out, std::ssize(own), width(), width()}});
      return;
    }
    const cpu::Matrix rows = in_place(*store_);
    if (!rows) {
      store_->gather(own, out);
      store_->write(blocks_of(own), std::vector<float>(own.size() * width()).data());
      return;
    }
    parallel_for(std::ssize(own), rows_per_task(rows.cols), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        std::copy_n(rows.row(own[i]), rows.cols, out + (i * rows.cols));
        std::fill_n(rows.row(own[i]), rows.cols, 0.0F);
      }
    });
  }

 private:
  std::vector<float> stored(std::span<const NodeId> ids) const {
    std::vector<float> values(ids.size() * width());
    if (!ids.empty()) store_->gather(ids, values.data());
    return values;
  }

  std::shared_ptr<const GradientLayout> layout_;
  std::shared_ptr<RowStore> store_;
};

class HostGradients final : public GradientRows {
 public:
  HostGradients(std::shared_ptr<const GradientLayout> layout, std::shared_ptr<RowStore> store,
                std::shared_ptr<TransferQueue> queue)
      : layout_(std::move(layout)),
        store_(std::move(store)),
        queue_(std::move(queue)),
        mail_(std::make_shared<Mailbox>(layout_, store_), queue_) {}

  PendingRows collect(const Batch& batch) override {
    const BatchNodes& nodes = *batch.nodes;
    if (!layout_->has_blocks())
      return mail_.start_pull(shared_ids(layout_->rows().places_of(nodes.own)));
    layout_->slots_of(nodes);  // A worker could not refuse the batch in time.
    return mail_.start_pull(shared_ids(nodes.own));
  }

  void leave(const PulledGradient& gradient, const Batch& batch) override {
    const BatchNodes& nodes = *batch.nodes;
    if (layout_->has_blocks()) {
      const int64_t first = layout_->slots_of(nodes).first;
      if (!nodes.halo.empty()) mail_.push(gradient.dense(), first);
    } else if (const at::Tensor sums = at_hand(); sums.defined()) {
      gradient.add_to(sums, device::view_of(nodes.halo, batch.nodes));
    } else if (!nodes.halo.empty()) {
      mail_.push(gradient.dense(), blocks_of(nodes.halo));
    }
  }

  at::Tensor read(std::span<const NodeId> rows) override {
    at::Tensor values = at::empty({std::ssize(rows), store_->width()}, at::kFloat);
    if (!rows.empty()) settled_store().gather(rows, values.data_ptr<float>());
    return values;
  }

  void write(std::span<const NodeId> rows, const at::Tensor& values) override {
    if (!rows.empty()) settled_store().write(blocks_of(rows), values.const_data_ptr<float>());
  }

  at::Tensor at_hand() const override {
    const cpu::Matrix sums = in_place(*store_);
    if (!sums || queue_) return {};
    return device::tensor_at(sums.data, store_, {sums.rows, sums.cols}, at::kFloat);
  }

  void add(SharedSum& sum) override {
    if (const cpu::Matrix sums = in_place(settled_store())) {
      sum.add_to(sums, sum.route().places);
    } else {
      GradientRows::add(sum);
    }
  }

 private:
  RowStore& settled_store() const {
    if (queue_) queue_->synchronize();
    return *store_;
  }

  std::shared_ptr<const GradientLayout> layout_;
  std::shared_ptr<RowStore> store_;
  std::shared_ptr<TransferQueue> queue_;
  History mail_;
};

class DeviceGradients final : public GradientRows {
 public:
  DeviceGradients(std::shared_ptr<const GradientLayout> layout, int64_t width,
                  std::shared_ptr<DeviceIds> ids)
      : layout_(std::move(layout)),
        ids_(std::move(ids)),
        rows_(History::on_accelerator(layout_->rows().own_rows(), width, ids_)) {}

  PendingRows collect(const Batch& batch) override {
    Rows owed = layout_->has_blocks() ? summed(layout_->slots_of(*batch.nodes)) : emptied(batch);
    return PendingRows([owed = std::move(owed)] { return owed; });
  }

  void leave(const PulledGradient& gradient, const Batch& batch) override {
    if (layout_->has_blocks()) {
      rows_.push(gradient.dense(), layout_->slots_of(*batch.nodes).first);
    } else {
      const at::Tensor halo = batch.transit->device_nodes.slice(0, std::ssize(batch.nodes->own));
      gradient.add_to(rows_.device_matrix(), halo);
    }
  }

  at::Tensor read(std::span<const NodeId> rows) override { return rows_.pull(rows).cpu(); }

  void write(std::span<const NodeId> rows, const at::Tensor& values) override {
    rows_.push(values.to(device::tensor_device(&ids_->accelerator())), blocks_of(rows));
  }

 private:
  // For each own node, the rows that its readers have left. A batch's travel once.
  const device::EdgeGroups& readers_of(const GradientLayout::Slots& slots) {
    device::SparseMatrix& kept = readers_[&slots];
    if (kept.by_row.offsets.defined()) return kept.by_row;
    const auto rows = std::make_shared<Csr>(slots.readers);
    for (NodeId& row : rows->columns) row = slots.read[row];
    device::SparseMatrix sent = device::view_of(*rows, rows);
    device::Shipment shipment(ids_->uploader());
    shipment.add_all(sent.tensors());
    shipment.join();
    return (kept = std::move(sent)).by_row;
  }

  at::Tensor summed(const GradientLayout::Slots& slots) {
    return device::sum_groups(readers_of(slots), device::rows_at_ends(rows_.device_matrix()));
  }

  at::Tensor emptied(const Batch& batch) {
    const int64_t own = std::ssize(batch.nodes->own);
    const at::Tensor rows =
        layout_->rows().divided()
            ? ids_->pulled(shared_ids(layout_->rows().places_of(batch.nodes->own)))
            : batch.transit->device_nodes.slice(0, 0, own);
    const at::Tensor all = rows_.device_matrix();
    at::Tensor waiting = all.new_empty({own, all.size(1)});
    device::move_rows(all, rows, waiting, {}, device::Move::kTake);
    return waiting;
  }

  std::shared_ptr<const GradientLayout> layout_;
  std::shared_ptr<DeviceIds> ids_;
  History rows_;
  std::map<const GradientLayout::Slots*, device::SparseMatrix> readers_;
};

}  // namespace

void GradientRows::add(SharedSum& sum) {
  const at::Tensor sums = read(sum.route().places);
  sum.add_to(matrix_of(sums));
  write(sum.route().places, sums);
}

std::unique_ptr<GradientRows> gradients_on_host(std::shared_ptr<const GradientLayout> layout,
                                                std::shared_ptr<RowStore> store,
                                                std::shared_ptr<TransferQueue> queue) {
  return std::make_unique<HostGradients>(std::move(layout), std::move(store), std::move(queue));
}

std::unique_ptr<GradientRows> gradients_on_device(std::shared_ptr<const GradientLayout> layout,
                                                  int64_t width, std::shared_ptr<DeviceIds> ids) {
  return std::make_unique<DeviceGradients>(std::move(layout), width, std::move(ids));
}

}  // namespace hindsight
