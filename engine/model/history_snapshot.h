#pragma once

#include <hindsight/core/cluster_batches.h>
#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/model/scalable_gnn.h>

namespace hindsight {

/// Moves the rows that training may still read between a model's histories and a checkpoint, a
/// batch at a time. The bytes are the same wherever the histories live, and however many ranks
/// share them. All of those call it together; the first writes, and each reads.
class HistorySnapshot {
 public:
  HistorySnapshot(ScalableGNN& model, const EvalSubgraphLoader& loader, const Reporter& reporter);

  void save(const ByteSink& out) const;
  void restore(const ByteSource& in) const;
  /// Gradient histories that were saved with `block_rows` are passed over if they are now laid out
  /// otherwise.
  void restore_gradients(const ByteSource& in, std::optional<int64_t> block_rows) const;

 private:
  at::Tensor shared_rows_on_first(int layer, const ClusterBatches::Group& clusters) const;
  void restore(int layer, const ByteSource& in) const;

  const std::vector<int64_t>* widths_;
  HistorySet* histories_;
  const EvalSubgraphLoader* loader_;
  const Reporter* reporter_;
};

}  // namespace hindsight
