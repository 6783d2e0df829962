#pragma once

#include <hindsight/engine/embeddings/embedding_rows.h>
#include <hindsight/engine/embeddings/vocabulary.h>

namespace hindsight {

/// A vector for each id of a Vocabulary. One thread uses it.
class LearnedVectors {
 public:
  /// Zeros, of which this rank holds its `shard`. Every rank then reads them together.
  LearnedVectors(Vocabulary vocabulary, std::shared_ptr<const Shard> shard, int64_t dim,
                 EmbeddingHome home);

  /// Draws each row from the seed and the user's id alone.
  void initialize(uint64_t seed, const Reporter& reporter);
  /// Reads the values of `learned` as they are now, and returns each node's side by side.
  at::Tensor look_up(LearnedRows& learned);
  /// Does so for a batch, and joins the vectors to `batch.x`.
  void complete(Batch& batch);
  /// Follows a backward pass. Across ranks, replaces the batch's learned rows by those of this rank
  /// that any has a gradient for, with the sum of those.
  void hand_to_owners(Batch& batch);

  EmbeddingShape shape() const;
  const Vocabulary& vocabulary() const { return vocabulary_; }
  const Shard& shard() const { return *shard_; }
  EmbeddingHome& home() { return home_; }
  EmbeddingRows& rows() { return rows_; }

 private:
  Vocabulary vocabulary_;
  std::shared_ptr<const Shard> shard_;
  EmbeddingHome home_;
  EmbeddingRows rows_;
};

/// Adam or SGD for learned vectors. A step changes only the rows of its batch, and their state.
class VectorOptimizer {
 public:
  VectorOptimizer(std::shared_ptr<LearnedVectors> vectors, const TrainOptions& options);

  void step(Batch& batch);
  void set_lr(double lr) { lr_ = lr; }

  // A checkpoint keeps these two.
  int64_t& steps() { return steps_; }
  EmbeddingRows* moments() { return moments_.get(); }

 private:
  at::Tensor adam_update(std::span<const NodeId> ids, const at::Tensor& gradient);
  at::Tensor sgd_update(std::span<const NodeId> ids, const at::Tensor& gradient);

  std::shared_ptr<LearnedVectors> vectors_;
  Optimizer kind_;
  double lr_;
  double momentum_;
  double weight_decay_;
  int64_t steps_ = 0;
  std::unique_ptr<EmbeddingRows> moments_;  // Side by side in one row; null for plain SGD.
};

}  // namespace hindsight
