#pragma once

#include <memory>
#include <span>

#include <hindsight/engine/graph/batch_transit.h>
#include <hindsight/engine/model/gradient_layout.h>
#include <hindsight/engine/ranks/row_exchange.h>
#include <hindsight/history/history.h>
#include <hindsight/kernels/pulled_gradient.h>

namespace hindsight {

/// One layer's waiting gradients, in float32. Tensors are on the device that computes, unless a
/// function says otherwise.
class GradientRows {
 public:
  virtual ~GradientRows() = default;

  /// Starts fetching what the batch's own nodes are owed.
  virtual PendingRows collect(const Batch& batch) = 0;
  /// Leaves the gradients of the batch's halo.
  virtual void leave(const PulledGradient& gradient, const Batch& batch) = 0;

  /// The rising `rows` of the layout, on the CPU.
  virtual at::Tensor read(std::span<const NodeId> rows) = 0;
  virtual void write(std::span<const NodeId> rows, const at::Tensor& values) = 0;
  /// Adds what other ranks have left.
  virtual void add(SharedSum& sum);
  /// The rows themselves, if the CPU computes and may change them in place; otherwise undefined.
  virtual at::Tensor at_hand() const { return {}; }
};

/// In `store`. With a `queue`, its workers add and collect, so that an accelerator does not wait
/// for them. Without one, `collect` gives rows on the CPU.
std::unique_ptr<GradientRows> gradients_on_host(std::shared_ptr<const GradientLayout> layout,
                                                std::shared_ptr<RowStore> store,
                                                std::shared_ptr<TransferQueue> queue);

/// On the accelerator of `ids`, which all layers should share.
std::unique_ptr<GradientRows> gradients_on_device(std::shared_ptr<const GradientLayout> layout,
                                                  int64_t width, std::shared_ptr<DeviceIds> ids);

}  // namespace hindsight
