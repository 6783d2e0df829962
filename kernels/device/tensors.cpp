#include <algorithm>
#include <cstring>
#include <vector>

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <hindsight/core/parallel.h>
#include <hindsight/kernels/device/anywhere.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight::device {

at::Tensor tensor_at(const void* data, std::shared_ptr<const void> owner, at::IntArrayRef shape,
                     at::ScalarType type, at::Device where) {
  const auto options = at::TensorOptions(type).device(where);
  if (data == nullptr) return at::empty(shape, options);
  // NOLINTNEXTLINE(*-const-cast): LibTorch has no read-only tensors
  return at::from_blob(
      const_cast<void*>(data), shape, [owner = std::move(owner)](void*) {}, options, where);
}

at::Device tensor_device(const Accelerator* accelerator) { return {device_name(accelerator)}; }

at::Tensor tensor_over(const Accelerator& accelerator, const DeviceMemory& memory,
                       at::IntArrayRef shape, at::ScalarType type) {
  return tensor_at(memory.get(), memory, shape, type, tensor_device(&accelerator));
}

at::Tensor rows_view_of(const std::vector<float>& values, int64_t width,
                        std::shared_ptr<const void> owner) {
  if (width == 0) return {};
  return tensor_at(values.data(), std::move(owner), {std::ssize(values) / width, width},
                   at::kFloat);
}

SparseMatrix view_of(const Csr& matrix, const std::shared_ptr<const void>& owner) {
  int64_t longest = 0;
  for (int64_t row = 0; row < matrix.num_rows(); ++row)
    longest = std::max(longest, matrix.row_size(row));
  return {.by_row = EdgeGroups{.offsets = view_of(matrix.offsets, owner),
                               .ends = view_of(matrix.columns, owner),
                               .longest = longest},
          .num_columns = matrix.num_columns,
          .values = matrix.values.empty() ? at::Tensor() : view_of(matrix.values, owner)};
}

void Shipment::add_all(std::span<at::Tensor* const> tensors) {
  constexpr int64_t kAlignment = 64;
  struct Part {
    at::Tensor host;
    const std::byte* data;
    int64_t begin;
    int64_t end;
  };
  const auto parts = std::make_shared<std::vector<Part>>();
  int64_t bytes = 0;
  for (const at::Tensor* tensor : tensors) {
    if (!tensor->defined()) continue;
    const at::Tensor host = tensor->contiguous();
    const int64_t begin = rounded_up(bytes, kAlignment);
    bytes = begin + static_cast<int64_t>(host.nbytes());
    parts->push_back({host, static_cast<const std::byte*>(host.const_data_ptr()), begin, bytes});
  }
  const auto pack = [parts](int64_t begin, int64_t end, std::byte* to) {
    for (const Part& part : *parts) {
      const int64_t first = std::max(begin, part.begin);
      const int64_t count = std::min(end, part.end) - first;
      if (count > 0) std::copy_n(part.data + (first - part.begin), count, to + (first - begin));
    }
  };
  const DeviceMemory memory = uploader_->send(bytes, 1, pack, arrival_);

  auto part = parts->begin();
  for (at::Tensor* tensor : tensors) {
    if (!tensor->defined()) continue;
    // CUDA would look up an empty tensor's address, which may lie past the array.
    std::byte* data = tensor->numel() > 0 ? memory.get() + part->begin : nullptr;
    *tensor = tensor_over(uploader_->accelerator(), DeviceMemory(memory, data), tensor->sizes(),
                          tensor->scalar_type());
    ++part;
  }
}

Rows Shipment::add_rows(const Rows& rows) {
  if (const auto sparse = rows.form().sparse_matrix()) {
    SparseMatrix matrix = view_of(*sparse, sparse);
    add_all(matrix.tensors());
    return Rows(std::make_shared<RowForm>(std::move(matrix)));
  }

  // Rows in a larger matrix are gathered straight into the staging buffer.
  const RowSource source = rows.form().source();
  check_tensor("uploading features", "the rows", source.values, {kAnySize, kAnySize});
  const auto gather = [rows, source, from = indexed_rows(source)](int64_t first, int64_t last,
                                                                  std::byte* to) {
    const size_t row_bytes = from.matrix.cols * sizeof(float);
    parallel_for(last - first, rows_per_task(from.matrix.cols), [&](int64_t begin, int64_t end) {
      for (int64_t r = begin; r < end; ++r)
        std::memcpy(to + (r * row_bytes), from.row(first + r), row_bytes);
    });
  };
  const DeviceMemory memory =
      uploader_->send(rows.size(), rows.width() * int64_t{sizeof(float)}, gather, arrival_);
  return tensor_over(uploader_->accelerator(), memory, {rows.size(), rows.width()}, at::kFloat);
}

at::Tensor uploaded(at::Tensor tensor, const std::shared_ptr<Uploader>& uploader) {
  Shipment shipment(uploader);
  shipment.add_all(std::array{&tensor});
  shipment.join();
  return tensor;
}

at::Tensor uploaded_in_pieces(const std::shared_ptr<Uploader>& uploader, NodeId nodes, int64_t rows,
                              int64_t width, const std::function<Rows(NodeRange)>& piece) {
  constexpr int64_t kFloatsAtOnce = 1 << 22;
  const at::Device where = tensor_device(&uploader->accelerator());
  at::Tensor matrix = at::empty({rows, width}, at::TensorOptions(at::kFloat).device(where));
  const int64_t step = 1 + (kFloatsAtOnce / (1 + (rows * width / nodes)));
  int64_t filled = 0;
  for (NodeRange some; some.end < nodes;) {
    some = {some.end, static_cast<NodeId>(std::min<int64_t>(some.end + step, nodes))};
    Shipment shipment(uploader);
    const Rows arrived = shipment.add_rows(piece(some));
    shipment.join();
    matrix.narrow(0, filled, arrived.size()).copy_(arrived.tensor());
    filled += arrived.size();
  }
  return matrix;
}

}  // namespace hindsight::device
