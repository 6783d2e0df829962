#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/graph/batch.h>
#include <hindsight/engine/ranks/row_exchange.h>

namespace hindsight {

/// The gradients of pulled rows, on their way to the batches that own those rows (after Shi, Liang
/// and Wang, LMC, ICLR 2023). They are kept on the host, in float32.
///
/// Batches that stay the same each have a block for their halo, which they replace, and an owner
/// adds up its rows in all blocks. Batches that are drawn anew have no lasting block: they add to
/// one row per node, which its owner empties. Either way no gradient is lost, only delayed.
/// Across ranks there is always a row per node, on its owner.
class GradientHistories {
 public:
  using MakeStore = std::function<std::shared_ptr<RowStore>(int64_t rows, int64_t width)>;

  GradientHistories(const ClusterBatches& grouping, std::shared_ptr<const Shard> shard,
                    const std::vector<int64_t>& widths, const MakeStore& make_store);

  /// A loss term of value 0, whose gradient for `own` is what other batches have left for it.
  at::Tensor owed_to(int layer, const at::Tensor& own, const BatchNodes& nodes);
  /// Leaves the gradients of the batch's halo rows. Across ranks all call it together.
  void push(const Batch& batch, const std::vector<at::Tensor>& leaves);
  /// Waits for those of other ranks.
  void settle();

  int64_t bytes() const;
  /// The rows of each history's blocks, if batches have them.
  std::optional<int64_t> block_rows() const;
  void save(const ByteSink& out);
  void restore(const ByteSource& in);

 private:
  // Where a lasting batch writes, and what it reads.
  struct Slots {
    ClusterBatches::Group clusters;
    int64_t first = 0;
    int64_t count = 0;
    std::vector<NodeId> read;       // Rising.
    std::vector<int32_t> own_rows;  // For each of those.
  };

  int64_t lay_out_blocks(const ClusterBatches& grouping);
  const Slots& slots_of(const BatchNodes& nodes) const;
  at::Tensor collect(RowStore& store, const BatchNodes& nodes) const;
  void push(RowStore& store, const at::Tensor& gradient, const BatchNodes& nodes) const;
  void settle(int layer);

  int64_t batch_size_;
  std::vector<Slots> slots_;            // Empty if batches are drawn anew.
  std::shared_ptr<const Shard> shard_;  // Of the stores' rows.
  std::vector<std::shared_ptr<RowStore>> stores_;
  std::vector<std::optional<SharedSum>> arriving_;
};

}  // namespace hindsight
