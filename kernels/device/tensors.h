#pragma once

// Getting host arrays onto a device as tensors.

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/core/csr.h>
#include <hindsight/kernels/device/sparse_matrix.h>
#include <hindsight/kernels/rows.h>
#include <hindsight/runtime/uploader.h>

namespace hindsight::device {

/// Where tensors for `accelerator` live; the CPU if it is null.
at::Device tensor_device(const Accelerator* accelerator);

/// A tensor over `data`, which keeps `owner` alive.
at::Tensor tensor_at(const void* data, std::shared_ptr<const void> owner, at::IntArrayRef shape,
                     at::ScalarType type, at::Device where = at::kCPU);

/// A tensor that keeps `memory` alive.
at::Tensor tensor_over(const Accelerator& accelerator, const DeviceMemory& memory,
                       at::IntArrayRef shape, at::ScalarType type);

/// A CPU tensor that views a vector or a span, and keeps its `owner` alive.
template <typename Values>
at::Tensor view_of(const Values& values, std::shared_ptr<const void> owner) {
  return tensor_at(values.data(), std::move(owner), {std::ssize(values)},
                   c10::CppTypeToScalarType<typename Values::value_type>::value);
}

/// The same with `width` values in a row, and undefined for a width of 0.
at::Tensor rows_view_of(const std::vector<float>& values, int64_t width,
                        std::shared_ptr<const void> owner);

/// The same for a matrix.
SparseMatrix view_of(const Csr& matrix, const std::shared_ptr<const void>& owner);

inline at::Tensor tensor_of(const Rows::Ids& ids) { return view_of(*ids, ids); }

/// Several uploads that arrive together. What they give may be used only after `join`, and the host
/// data must not change before then.
class Shipment {
 public:
  explicit Shipment(std::shared_ptr<Uploader> uploader) : uploader_(std::move(uploader)) {}

  /// Replaces each tensor that is defined by its copy. They travel as one array, and share it.
  void add_all(std::span<at::Tensor* const> tensors);
  /// Sparse rows stay sparse.
  Rows add_rows(const Rows& rows);

  void join() const { arrival_.join(uploader_->accelerator()); }

 private:
  std::shared_ptr<Uploader> uploader_;
  Arrival arrival_;
};

/// A copy of `tensor` that the compute stream may use. The host does not wait for that stream.
at::Tensor uploaded(at::Tensor tensor, const std::shared_ptr<Uploader>& uploader);

/// A float32 matrix on the device, whose rows `piece` gives for some of the `nodes` at a time.
at::Tensor uploaded_in_pieces(const std::shared_ptr<Uploader>& uploader, NodeId nodes, int64_t rows,
                              int64_t width, const std::function<Rows(NodeRange)>& piece);

}  // namespace hindsight::device
