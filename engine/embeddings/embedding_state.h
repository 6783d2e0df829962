#pragma once

#include <memory>
#include <optional>

#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/embeddings/embedding_rows.h>
#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/embeddings/vocabulary.h>

namespace hindsight {

/// What TrainingState is to a model, for an EmbeddingTable. Rows move a piece at a time, and their
/// bytes are the same wherever they live.
class EmbeddingState {
 public:
  EmbeddingState(const std::shared_ptr<EmbeddingTable>& table, const TrainOptions& options);

  /// Follows the schedule, which has set the model's rate to `model_lr`.
  void begin_epoch(double model_lr);
  TableOptimizer& optimizer() { return optimizer_; }
  /// Blocks until all transfers are over, and reports any that failed.
  void synchronize() const { table_->home().synchronize(); }
  void keep_as_best();
  /// Gives the table the best epoch's rows.
  void finish();

  SavedEmbedding describe();
  void save(const ByteSink& out);
  /// Throws InputError if `found` is of another table or optimiser.
  void restore(const OpenCheckpoint& found);

 private:
  EmbeddingRows& best();

  EmbeddingTable* table_;
  const TrainOptions* options_;
  TableOptimizer optimizer_;
  std::optional<EmbeddingRows> best_;  // Empty until an epoch is validated.
};

/// The checkpoint's best validated table, or its last if none was validated; null if it has none.
/// The other arguments are those of EmbeddingHome and of embedding_shard.
std::shared_ptr<EmbeddingTable> load_best_embedding(const OpenCheckpoint& found,
                                                    const TrainOptions& options,
                                                    std::shared_ptr<Disk> disk, int64_t cached_rows,
                                                    const NodeIds& ids, const Shard& nodes);

}  // namespace hindsight
