#pragma once

// Getting host arrays onto a device as tensors.

#include <functional>

#include <ATen/core/Tensor.h>

#include <hindsight/core/adjacency.h>
#include <hindsight/kernels/device/device_csr.h>
#include <hindsight/kernels/edge_view.h>
#include <hindsight/kernels/rows.h>
#include <hindsight/runtime/uploader.h>

namespace hindsight::device {

/// Where tensors for `accelerator` live; the CPU if it is null.
at::Device tensor_device(const Accelerator* accelerator);

/// A tensor that keeps `memory` alive.
at::Tensor tensor_over(const Accelerator& accelerator, const DeviceMemory& memory,
                       at::IntArrayRef shape, at::ScalarType type);

/// CPU tensors that view `matrix`, and keep it alive.
DeviceCsr tensors_of(const std::shared_ptr<const Csr>& matrix);
at::Tensor tensor_of(const Rows::Ids& ids);

/// Several uploads that arrive together. Their tensors may be used only after `join`.
class Shipment {
 public:
  explicit Shipment(std::shared_ptr<Uploader> uploader) : uploader_(std::move(uploader)) {}

  /// Each takes host data, which must not change before it has arrived.
  at::Tensor add(const at::Tensor& tensor);
  DeviceCsr add(const DeviceCsr& matrix);
  /// The result is to be called after `join`. Sparse rows travel sparse, and arrive dense.
  std::function<at::Tensor()> add_rows(const Rows& rows);

  void join() const { arrival_.join(uploader_->accelerator()); }

 private:
  std::shared_ptr<Uploader> uploader_;
  Arrival arrival_;
};

/// An EdgeView's arrays as tensors on some device.
struct EdgeGroups {
  at::Tensor offsets;  ///< int64
  at::Tensor ends;     ///< int32
  at::Tensor places;   ///< int64; undefined for the groups of targets.

  EdgeView view() const {
    return {offsets.size(0) - 1, offsets.const_data_ptr<EdgeId>(), ends.const_data_ptr<NodeId>(),
            places.defined() ? places.const_data_ptr<EdgeId>() : nullptr};
  }
};

/// Both are made on the CPU. Within a group, the edges keep the order of Subgraph::sources().
EdgeGroups group_by_target(const Adjacency& edges);
EdgeGroups group_by_source(const Adjacency& edges);

}  // namespace hindsight::device
