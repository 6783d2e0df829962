#pragma once

#include <memory>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/core/csr.h>
#include <hindsight/engine/ranks/shard.h>

namespace hindsight {

/// The rows in which gradients wait for their owners.
///
/// Batches that stay the same each have a block for their halo, which they replace, and an owner
/// adds up its rows in all blocks. Batches that are drawn anew have no lasting block: they add to
/// one row per node, which its owner empties. Either way no gradient is lost, only delayed.
/// Across ranks there is always a row per node, on its owner.
class GradientLayout {
 public:
  /// Where a lasting batch writes, and what it reads.
  struct Slots {
    ClusterBatches::Group clusters;
    int64_t first = 0;
    int64_t count = 0;
    std::vector<NodeId> read;  ///< Rising.
    Csr readers;               ///< A row for each own node, with its places in `read`.
  };

  GradientLayout(const ClusterBatches& grouping, std::shared_ptr<const Shard> nodes);

  bool has_blocks() const { return !slots_.empty(); }
  /// Which rank holds each row.
  const Shard& rows() const { return *rows_; }
  NodeId num_nodes() const { return clusters_.num_nodes(); }

  /// Those of the batch that owns `node`.
  const Slots& slots_of(NodeId node) const {
    return slots_[clusters_.cluster_of(node) / batch_size_];
  }
  /// Throws InputError for a batch that has none.
  const Slots& slots_of(const BatchNodes& nodes) const;

 private:
  int64_t lay_out_blocks(const ClusterBatches& grouping);

  Clusters clusters_;
  int64_t batch_size_;
  std::vector<Slots> slots_;
  std::shared_ptr<const Shard> rows_;
};

}  // namespace hindsight
