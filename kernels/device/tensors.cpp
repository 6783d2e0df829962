#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include <hindsight/core/parallel.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight::device {
namespace {

at::Tensor tensor_at(const void* data, std::shared_ptr<const void> owner, at::IntArrayRef shape,
                     at::ScalarType type, at::Device device) {
  const auto options = at::TensorOptions(type).device(device);
  if (data == nullptr) return at::empty(shape, options);
  // NOLINTNEXTLINE(*-const-cast): LibTorch has no read-only tensors
  return at::from_blob(
      const_cast<void*>(data), shape, [owner = std::move(owner)](void*) {}, options, device);
}

template <typename T>
at::Tensor view_of(const std::vector<T>& values, const std::shared_ptr<const void>& owner) {
  return tensor_at(values.data(), owner, {std::ssize(values)}, c10::CppTypeToScalarType<T>::value,
                   at::kCPU);
}

// Calls `visit(place, source)` for each edge into `target`.
template <typename Visit>
void for_each_edge_into(const Adjacency& edges, int64_t target, const Visit& visit) {
  const auto num_own = static_cast<NodeId>(edges.inner.num_rows());
  EdgeId place = edges.inner.offsets[target] + edges.outer.offsets[target];
  for (EdgeId e = edges.inner.offsets[target]; e < edges.inner.offsets[target + 1]; ++e)
    visit(place++, edges.inner.columns[e]);
  for (EdgeId e = edges.outer.offsets[target]; e < edges.outer.offsets[target + 1]; ++e)
    visit(place++, num_own + edges.outer.columns[e]);
}

}  // namespace

at::Device tensor_device(const Accelerator* accelerator) { return {device_name(accelerator)}; }

at::Tensor tensor_over(const Accelerator& accelerator, const DeviceMemory& memory,
                       at::IntArrayRef shape, at::ScalarType type) {
  return tensor_at(memory.get(), memory, shape, type, tensor_device(&accelerator));
}

DeviceCsr tensors_of(const std::shared_ptr<const Csr>& matrix) {
  return {.num_columns = matrix->num_columns,
          .offsets = view_of(matrix->offsets, matrix),
          .columns = view_of(matrix->columns, matrix),
          .values = view_of(matrix->values, matrix)};
}

at::Tensor tensor_of(const Rows::Ids& ids) { return view_of(*ids, ids); }

at::Tensor Shipment::add(const at::Tensor& tensor) {
  const at::Tensor host = tensor.contiguous();
  const auto* bytes = static_cast<const std::byte*>(host.const_data_ptr());
  const auto copy = [host, bytes](int64_t begin, int64_t end, std::byte* to) {
    std::copy(bytes + begin, bytes + end, to);
  };
  return tensor_over(uploader_->accelerator(),
                     uploader_->send(static_cast<int64_t>(host.nbytes()), 1, copy, arrival_),
                     host.sizes(), host.scalar_type());
}

DeviceCsr Shipment::add(const DeviceCsr& matrix) {
  return {.num_columns = matrix.num_columns,
          .offsets = add(matrix.offsets),
          .columns = add(matrix.columns),
          .values = add(matrix.values)};
}

std::function<at::Tensor()> Shipment::add_rows(const Rows& rows) {
  if (const auto sparse = rows.form().sparse_matrix()) {
    return [matrix = add(tensors_of(sparse))] {
      at::Tensor dense =
          at::zeros({matrix.num_rows(), matrix.num_columns}, matrix.values.options());
      launch(Densify{matrix.view(), dense.data_ptr<float>(), matrix.num_columns}, matrix.num_rows(),
             dense.device());
      return dense;
    };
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
  return [tensor = tensor_over(uploader_->accelerator(), memory, {rows.size(), rows.width()},
                               at::kFloat)] { return tensor; };
}

EdgeGroups group_by_target(const Adjacency& edges) {
  const int64_t count = edges.inner.num_entries() + edges.outer.num_entries();
  EdgeGroups groups{.offsets = at::empty({edges.inner.num_rows() + 1}, at::kLong),
                    .ends = at::empty({count}, at::kInt)};
  std::ranges::transform(edges.inner.offsets, edges.outer.offsets,
                         groups.offsets.data_ptr<EdgeId>(), std::plus());
  auto* sources = groups.ends.data_ptr<NodeId>();
  parallel_for(edges.inner.num_rows(), 1 << 12, [&](int64_t begin, int64_t end) {
    for (int64_t target = begin; target < end; ++target) {
      for_each_edge_into(edges, target,
                         [&](EdgeId place, NodeId source) { sources[place] = source; });
    }
  });
  return groups;
}

EdgeGroups group_by_source(const Adjacency& edges) {
  const int64_t count = edges.inner.num_entries() + edges.outer.num_entries();
  const int64_t num_own = edges.inner.num_rows();
  const int64_t nodes = num_own + edges.outer.num_columns;
  EdgeGroups groups{.offsets = at::zeros({nodes + 1}, at::kLong),
                    .ends = at::empty({count}, at::kInt),
                    .places = at::empty({count}, at::kLong)};
  auto* offsets = groups.offsets.data_ptr<EdgeId>();
  for (const NodeId source : edges.inner.columns) ++offsets[source + 1];
  for (const NodeId source : edges.outer.columns) ++offsets[num_own + source + 1];
  std::partial_sum(offsets, offsets + nodes + 1, offsets);

  std::vector<EdgeId> next(offsets, offsets + nodes);
  auto* targets = groups.ends.data_ptr<NodeId>();
  auto* places = groups.places.data_ptr<EdgeId>();
  for (NodeId target = 0; target < num_own; ++target) {
    for_each_edge_into(edges, target, [&](EdgeId place, NodeId source) {
      targets[next[source]] = target;
      places[next[source]++] = place;
    });
  }
  return groups;
}

}  // namespace hindsight::device
