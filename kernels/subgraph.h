#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/core/ids.h>

namespace hindsight {

struct Adjacency;
class SubgraphBlocks;

/// The edges into a batch's own nodes. Own nodes are numbered from 0, and the halo follows.
/// Immutable and cheap to copy. Its tensors are made on first use, by one thread at a time.
class Subgraph {
 public:
  /// Loaders make these. `degrees` and `node_ids` have an entry per own and halo node. Calls no
  /// LibTorch operation.
  Subgraph(Adjacency adjacency, std::vector<float> degrees, std::vector<NodeId> node_ids);
  explicit Subgraph(std::shared_ptr<const SubgraphBlocks> blocks) : blocks_(std::move(blocks)) {}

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

  /// The same edges as the sparse matrices that Hindsight's kernels read.
  const SubgraphBlocks& blocks() const { return *blocks_; }

 private:
  std::shared_ptr<const SubgraphBlocks> blocks_;
};

}  // namespace hindsight
