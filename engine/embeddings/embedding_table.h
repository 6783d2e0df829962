#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <hindsight/engine/graph/batch.h>
#include <hindsight/engine/train_options.h>

namespace hindsight {

struct EmbeddingShape;
class Shard;
class EmbeddingHome;
class EmbeddingRows;
class Vocabulary;

/// A learned vector for each id in a graph's id features or, if it has none, for each of its nodes.
/// Loaders put the vectors after a node's features. A Trainer makes its own. One thread uses it.
class EmbeddingTable {
 public:
  /// For the ids of `data`, best after `permute`. Of `options` it reads `embedding`, `seed` and
  /// `accelerator`, and for a disk `storage.disk`.
  explicit EmbeddingTable(const Dataset& data, const TrainOptions& options = {});
  ~EmbeddingTable();

  /// What it adds to each node of `data`, on the CPU. An id that it lacks gives zeros.
  at::Tensor vectors(const Dataset& data);

  // The rest is for the engine's loaders and trainer.
  /// A table of zeros, of which this rank holds its `shard`. Every rank then reads it together.
  EmbeddingTable(Vocabulary vocabulary, std::shared_ptr<const Shard> shard, int64_t dim,
                 EmbeddingHome home);
  /// Draws each row from the seed and the user's id alone.
  void initialize(uint64_t seed, const Reporter& reporter);
  /// Reads `batch.learned` as it is now, and joins the vectors to `batch.x`.
  void complete(Batch& batch);
  /// Follows a backward pass. Across ranks, replaces `batch.learned` by the rows of this rank that
  /// any has a gradient for, with the sum of those.
  void hand_to_owners(Batch& batch);

  EmbeddingShape shape() const;
  const Vocabulary& vocabulary() const { return *vocabulary_; }
  const Shard& shard() const { return *shard_; }
  EmbeddingHome& home() { return *home_; }
  EmbeddingRows& rows() { return *rows_; }

 private:
  void make_rows(int64_t dim, EmbeddingHome home);
  at::Tensor look_up(LearnedRows& learned);

  std::unique_ptr<Vocabulary> vocabulary_;
  std::shared_ptr<const Shard> shard_;
  std::unique_ptr<EmbeddingHome> home_;
  std::unique_ptr<EmbeddingRows> rows_;
};

/// Adam or SGD for a table. A step changes only the rows of its batch, and only their state.
class TableOptimizer {
 public:
  /// Of `options` it reads `optimizer`, `momentum`, `weight_decay`, and `embedding.lr` or `lr`.
  TableOptimizer(std::shared_ptr<EmbeddingTable> table, const TrainOptions& options);
  ~TableOptimizer();

  /// Applies and clears the gradient that a backward pass left in `batch.learned.values`.
  void step(Batch& batch);
  void set_lr(double lr) { lr_ = lr; }

  // A checkpoint keeps these two.
  int64_t& steps() { return steps_; }
  EmbeddingRows* moments() { return moments_.get(); }

 private:
  at::Tensor adam_update(std::span<const NodeId> ids, const at::Tensor& gradient);
  at::Tensor sgd_update(std::span<const NodeId> ids, const at::Tensor& gradient);

  std::shared_ptr<EmbeddingTable> table_;
  Optimizer kind_;
  double lr_;
  double momentum_;
  double weight_decay_;
  int64_t steps_ = 0;
  std::unique_ptr<EmbeddingRows> moments_;  // Side by side in one row; null for plain SGD.
};

}  // namespace hindsight
