#pragma once

#include <hindsight/engine/checkpoint_file.h>
#include <hindsight/engine/scalable_gnn.h>

namespace hindsight {

/// Moves the rows that training may still read between a model's histories and a checkpoint, a
/// batch at a time. The bytes are the same wherever the histories live.
class HistorySnapshot {
 public:
  HistorySnapshot(ScalableGNN& model, const EvalSubgraphLoader& loader, const Reporter& reporter);

  void save(const ByteSink& out) const;
  void restore(const ByteSource& in) const;
  /// Of gradient histories, if there are any.
  void save_gradients(const ByteSink& out) const;
  void restore_gradients(const ByteSource& in) const;

 private:
  template <typename Visit>
  void for_each_block(std::string_view task, const Visit& visit) const;

  const std::vector<int64_t>* widths_;
  HistorySet* histories_;
  const EvalSubgraphLoader* loader_;
  const Reporter* reporter_;
};

}  // namespace hindsight
