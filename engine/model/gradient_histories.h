#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/graph/batch.h>
#include <hindsight/engine/model/gradient_rows.h>
#include <hindsight/engine/ranks/row_exchange.h>

namespace hindsight {

/// The gradients of pulled rows, on their way to the batches that own those rows (after Shi, Liang
/// and Wang, LMC, ICLR 2023).
class GradientHistories {
 public:
  using MakeRows = std::function<std::unique_ptr<GradientRows>(
      const std::shared_ptr<const GradientLayout>& layout, int64_t width)>;

  GradientHistories(const ClusterBatches& grouping, std::shared_ptr<const Shard> shard,
                    std::vector<int64_t> widths, const MakeRows& make_rows);

  /// A loss term of value 0, whose gradient for `own` is what other batches have left for it.
  at::Tensor owed_to(int layer, const at::Tensor& own, const Batch& batch);
  /// Leaves the gradients of the batch's halo rows. Across ranks all call it together.
  void push(const Batch& batch, const std::vector<std::shared_ptr<const PulledGradient>>& owed);
  /// Waits for those of other ranks.
  void settle();

  int64_t bytes() const;
  /// The rows of each history's blocks, if batches have them.
  std::optional<int64_t> block_rows() const;
  void save(const ByteSink& out);
  void restore(const ByteSource& in);

 private:
  void send(int layer, const PulledGradient& gradient, const std::shared_ptr<const Route>& route);
  void settle(int layer);

  std::shared_ptr<const GradientLayout> layout_;
  std::vector<int64_t> widths_;
  std::vector<std::unique_ptr<GradientRows>> rows_;
  std::vector<std::optional<SharedSum>> arriving_;
};

}  // namespace hindsight
