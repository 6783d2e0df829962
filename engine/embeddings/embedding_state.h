#pragma once

#include <memory>
#include <optional>

#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/embeddings/learned_vectors.h>

namespace hindsight {

/// What TrainingState is to a model, for learned vectors. Rows move a piece at a time, and their
/// bytes are the same wherever they live.
class EmbeddingState {
 public:
  EmbeddingState(const std::shared_ptr<LearnedVectors>& vectors, const TrainOptions& options);

  /// Follows the schedule, which has set the model's rate to `model_lr`.
  void begin_epoch(double model_lr);
  VectorOptimizer& optimizer() { return optimizer_; }
  /// Blocks until all transfers are over, and reports any that failed.
  void synchronize() const { vectors_->home().synchronize(); }
  void keep_as_best();
  /// Brings back the best epoch's rows.
  void finish();

  SavedEmbedding describe();
  void save(const ByteSink& out);
  /// Throws InputError if `found` is of other vectors or another optimiser.
  void restore(const OpenCheckpoint& found);

 private:
  EmbeddingRows& best();

  LearnedVectors* vectors_;
  const TrainOptions* options_;
  VectorOptimizer optimizer_;
  std::optional<EmbeddingRows> best_;  // Empty until an epoch is validated.
};

/// The checkpoint's best validated vectors, or its last if none were; null if it has none.
/// The other arguments are those of EmbeddingHome and of embedding_shard.
std::shared_ptr<LearnedVectors> load_best_embedding(const OpenCheckpoint& found,
                                                    const TrainOptions& options,
                                                    std::shared_ptr<Disk> disk, int64_t cached_rows,
                                                    const NodeIds& ids, const Shard& nodes);

}  // namespace hindsight
