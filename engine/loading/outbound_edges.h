#pragma once

#include <memory>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/subgraph.h>

namespace hindsight {

struct LandedEdges {
  std::vector<Subgraph> graphs;  ///< One, or for a sample one for each layer.
  at::Tensor nodes;              ///< int32: the own and halo nodes of the first.
};

/// What a worker has gathered of a batch's edges, for an accelerator to finish. Both steps run on
/// the computing thread, once.
class OutboundEdges {
 public:
  virtual ~OutboundEdges() = default;

  /// The host's arrays, for the caller to replace by their copies on the device.
  virtual std::vector<at::Tensor*> tensors() = 0;

  /// Queues the rest of the work, once those copies may be used.
  virtual LandedEdges land() = 0;
};

}  // namespace hindsight
