#pragma once

#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/device/batch_elements.h>
#include <hindsight/kernels/device/sparse_matrix.h>

namespace hindsight::device {

/// A number for each of some nodes, which is looked up only if somebody asks.
struct NodeValues {
  at::Tensor values;
  at::Tensor nodes;  ///< Their places in `values`; undefined if those are theirs, in order.

  /// A new tensor.
  at::Tensor as(at::ScalarType type) const {
    return nodes.defined() ? values.index_select(0, nodes).to(type)
                           : values.to(type, /*non_blocking=*/false, /*copy=*/true);
  }

  NodeValues first(int64_t count) const {
    if (nodes.defined()) return {values, nodes.narrow(0, 0, count)};
    return {values.narrow(0, 0, count)};
  }
};

/// A Subgraph as tensors on some device, with its edges in the order of Subgraph::sources().
struct SubgraphArrays {
  SparseMatrix edges;     ///< A row for each own node; the columns are own nodes, then the halo.
  at::Tensor attributes;  ///< Undefined if there are none.
  at::Tensor sum_scales;  ///< As in Adjacency; undefined if there are none.
  NodeValues degrees;
  NodeValues node_ids;

  EdgeLoads loads() const {
    return {data_or_null(edges.values), data_or_null(attributes),
            attributes.defined() ? attributes.size(1) : 0};
  }

  /// For moving it to another device. Some are undefined.
  std::vector<at::Tensor*> tensors() {
    std::vector<at::Tensor*> all = edges.tensors();
    all.insert(all.end(), {&edges.known_rows, &attributes, &sum_scales, &degrees.values,
                           &degrees.nodes, &node_ids.values, &node_ids.nodes});
    return all;
  }
};

}  // namespace hindsight::device
