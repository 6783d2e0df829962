#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <hindsight/core/adjacency.h>
#include <hindsight/kernels/device/subgraph_arrays.h>
#include <hindsight/kernels/subgraph.h>
#include <hindsight/runtime/devices.h>

namespace hindsight {

/// What the kernels know of a Subgraph beside its arrays. The first three are as in Adjacency.
struct SubgraphTraits {
  bool symmetric = false;
  bool distinct = false;
  float mean_log_degree = 0;
  GpuAggregation gpu_aggregation = GpuAggregation::kOwn;
};

/// A Subgraph's edges as the kernels read them. One that the host has made has two sparse matrices:
/// the inner block has the edges from own nodes, and the outer block those from the halo. One that
/// was made on an accelerator has only its `arrays`.
///
/// Derived data is made on first use, by one thread at a time.
class SubgraphBlocks {
 public:
  SubgraphBlocks(Adjacency adjacency, std::vector<float> degrees, std::vector<NodeId> node_ids);
  SubgraphBlocks(device::SubgraphArrays arrays, SubgraphTraits traits);

  int64_t num_own() const;
  int64_t num_halo() const;
  int64_t num_edges() const;
  at::Device device() const;
  const SubgraphTraits& traits() const { return traits_; }
  device::NodeValues degrees() const;
  device::NodeValues node_ids() const;

  /// The host's subgraph is copied to an accelerator if it must be, which stalls that. Throws
  /// InputError if the subgraph was made on another device than `where`.
  const device::SubgraphArrays& arrays(at::Device where) const;
  /// For each own node, one over the number of its edges here.
  const at::Tensor& mean_scales(at::Device where) const;

  // The rest throws InputError unless the host has made the subgraph.

  const Adjacency& adjacency() const { return host().adjacency; }
  const Csr& inner_transposed() const;
  const Csr& outer_transposed() const;
  /// The same nodes, with other edges.
  Subgraph with_edges(Adjacency adjacency) const;
  /// The arrays on the CPU, as a value that may be sent elsewhere.
  device::SubgraphArrays host_arrays() const;

 private:
  struct Host {
    Adjacency adjacency;
    std::vector<float> degrees;
    std::vector<NodeId> node_ids;
  };

  const Host& host() const;

  std::shared_ptr<const Host> host_;
  SubgraphTraits traits_;
  mutable device::SubgraphArrays arrays_;
  mutable at::Tensor mean_scales_;
  mutable std::optional<Csr> inner_transposed_;
  mutable std::optional<Csr> outer_transposed_;
};

Subgraph subgraph_on_device(device::SubgraphArrays arrays, SubgraphTraits traits);

/// A copy of a subgraph of the host's on `where`, made at once. It is for tests and benchmarks.
Subgraph placed(const Subgraph& graph, at::Device where,
                GpuAggregation aggregation = GpuAggregation::kOwn);

}  // namespace hindsight
