#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/core/ids.h>
#include <hindsight/kernels/gpu_options.h>

namespace hindsight {

struct Adjacency;
struct Csr;

namespace device {
struct DeviceCsr;
struct EdgeGroups;
}  // namespace device

/// The edges into a batch's own nodes. Own nodes are numbered from 0, and the halo follows.
/// Immutable and cheap to copy. Derived data is made on first use, by one thread at a time; only
/// the transposes may be asked for by several.
class Subgraph {
 public:
  int64_t num_own() const;
  int64_t num_halo() const;
  int64_t num_edges() const;

  /// Where the tensors below are made. Each call gives a new one, which the caller may change.
  at::Device device() const;

  /// For each edge, grouped by target: its source among own and halo nodes, and its own target.
  at::Tensor sources() const;
  at::Tensor targets() const;
  /// For each edge, after the model's EdgeRules; 1 where the graph has no weights.
  at::Tensor edge_weights() const;
  /// A row for each edge. Throws InputError unless the model's EdgeRules ask for attributes.
  at::Tensor edge_attributes() const;
  /// For each own and halo node: its in-degree in the whole graph, and the user's id for it.
  at::Tensor degrees() const;
  at::Tensor node_ids() const;
  /// The mean of log(1 + in-degree) over the whole graph.
  double mean_log_degree() const;

  // Internal.

  /// `degrees` and `node_ids` have an entry per own and halo node. Calls no LibTorch operation.
  Subgraph(Adjacency adjacency, std::vector<float> degrees, std::vector<NodeId> node_ids);
  enum class Block : uint8_t { kInner, kOuter, kInnerTransposed, kOuterTransposed };
  const Adjacency& adjacency() const;
  const Csr& inner_transposed() const;
  const Csr& outer_transposed() const;
  std::shared_ptr<const Csr> block(Block which) const;
  /// Adjacency::sum_scales, as a column that the caller must not change.
  at::Tensor sum_scales() const;
  /// For each own node, one over the number of its edges here; 0 if it has none.
  std::span<const float> mean_scales() const;

  /// The same subgraph on a device, where `blocks` and any `sum_scales` already are. This one holds
  /// none of its memory.
  Subgraph placed(at::Device where, GpuAggregation aggregation,
                  std::map<Block, device::DeviceCsr> blocks, at::Tensor sum_scales = {}) const;
  /// A block on `where`. One that is not there yet is copied now, which stalls a GPU.
  const device::DeviceCsr& device_block(Block which, at::Device where) const;
  /// Likewise all edges, grouped by one of their ends.
  enum class End : uint8_t { kSource, kTarget };
  const device::EdgeGroups& edges_by(End end, at::Device where) const;
  GpuAggregation gpu_aggregation() const;
  /// The same nodes on the same device, with other edges.
  Subgraph with_edges(Adjacency adjacency) const;

 private:
  struct State;
  struct Placement;
  std::shared_ptr<State> state_;
  std::shared_ptr<Placement> placement_;
};

}  // namespace hindsight
