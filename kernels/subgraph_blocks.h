#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <hindsight/core/adjacency.h>
#include <hindsight/kernels/subgraph.h>
#include <hindsight/runtime/devices.h>

namespace hindsight {

namespace device {
struct DeviceCsr;
struct EdgeGroups;
}  // namespace device

/// A Subgraph's edges as two sparse matrices: the inner block has the edges from own nodes, and the
/// outer block those from the halo. Derived data is made on first use, by one thread at a time;
/// only the transposes may be asked for by several.
class SubgraphBlocks {
 public:
  enum class Block : uint8_t { kInner, kOuter, kInnerTransposed, kOuterTransposed };
  enum class End : uint8_t { kSource, kTarget };

  SubgraphBlocks(Adjacency adjacency, std::vector<float> degrees, std::vector<NodeId> node_ids);

  const Adjacency& adjacency() const;
  const std::vector<float>& degrees() const;
  const std::vector<NodeId>& node_ids() const;
  const Csr& inner_transposed() const;
  const Csr& outer_transposed() const;
  std::shared_ptr<const Csr> block(Block which) const;
  /// Adjacency::sum_scales, as a column that the caller must not change.
  at::Tensor sum_scales() const;
  /// For each own node, one over the number of its edges here; 0 if it has none.
  std::span<const float> mean_scales() const;

  at::Device device() const;
  GpuAggregation gpu_aggregation() const;
  /// A block on `where`. One that is not there yet is copied now, which stalls a GPU.
  const device::DeviceCsr& device_block(Block which, at::Device where) const;
  /// Likewise all edges, grouped by one of their ends.
  const device::EdgeGroups& edges_by(End end, at::Device where) const;
  /// What `make` gives, on the device. An upload stalls a GPU, so the tensor of each `name` travels
  /// once, and callers get copies that are made there.
  at::Tensor on_device(std::string_view name, const std::function<at::Tensor()>& make) const;

  /// The same subgraph on a device, where `blocks` and any `sum_scales` already are. This one holds
  /// none of its memory.
  Subgraph placed(at::Device where, GpuAggregation aggregation,
                  std::map<Block, device::DeviceCsr> blocks, at::Tensor sum_scales = {}) const;
  /// The same nodes on the same device, with other edges.
  Subgraph with_edges(Adjacency adjacency) const;

 private:
  struct State;
  struct Placement;
  std::shared_ptr<State> state_;
  std::shared_ptr<Placement> placement_;
};

}  // namespace hindsight
