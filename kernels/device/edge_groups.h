#pragma once

#include <ATen/core/Tensor.h>

#include <hindsight/core/adjacency.h>
#include <hindsight/kernels/edge_view.h>

namespace hindsight::device {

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
