#pragma once

// What the fronts of the operators on a Subgraph share.

#include <hindsight/core/error.h>
#include <hindsight/kernels/cpu/messages.h>
#include <hindsight/kernels/embeddings.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/subgraph.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {

/// Both parts of `x` as a kernel reads them. Throws InputError unless they fit `graph`.
struct NodeInput {
  NodeInput(std::string_view operation, const Embeddings& x, const Subgraph& graph)
      : NodeInput(operation, x, graph, StoredRows{x.halo_rows().form().source()}) {}

  /// For a kernel that does what is still to be done to the halo.
  NodeInput(std::string_view operation, const Embeddings& x, const Subgraph& graph,
            StoredRows stored_halo)
      : own(x.own_rows().form().source()), halo(std::move(stored_halo)), num_own(graph.num_own()) {
    if (x.own_rows().size() != graph.num_own() || x.halo_rows().size() != graph.num_halo()) {
      throw InputError("{}: the subgraph has {} own and {} halo nodes, but x has {} and {} rows",
                       operation, graph.num_own(), graph.num_halo(), x.own_rows().size(),
                       x.halo_rows().size());
    }
    check_tensor(operation, "x", own.values, {kAnySize, kAnySize});
    check_tensor(operation, "the halo of x", halo.values, {kAnySize, kAnySize});
  }

  cpu::NodeRows rows() const { return {indexed_rows(own), indexed_rows(halo), num_own}; }

  RowSource own;
  StoredRows halo;
  int64_t num_own;
};

inline const device::EdgeGroups& edges_by_target(const Subgraph& graph,
                                                 at::Device where = at::kCPU) {
  return graph.blocks().arrays(where).edges.by_row;
}

inline const device::EdgeGroups& edges_by_source(const Subgraph& graph,
                                                 at::Device where = at::kCPU) {
  return graph.blocks().arrays(where).edges.by_column();
}

/// The groups of the own sources (`side` 0) or of the halo (1).
inline device::EdgeGroups edges_from(const Subgraph& graph, size_t side,
                                     at::Device where = at::kCPU) {
  const device::EdgeGroups& all = edges_by_source(graph, where);
  return side == 0 ? all.part(0, graph.num_own()) : all.part(graph.num_own(), graph.num_halo());
}

/// A view of an int32 matrix on the CPU. Absent if `tensor` is undefined.
inline cpu::Winners winners_of(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  return {tensor.data_ptr<int32_t>(), tensor.size(0), tensor.size(1), tensor.size(1)};
}

}  // namespace hindsight
