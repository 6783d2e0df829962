#pragma once

#include <memory>

#include <hindsight/engine/graph/batch.h>
#include <hindsight/engine/train_options.h>

namespace hindsight {

class LearnedVectors;
class VectorOptimizer;

/// A learned vector for each id in a graph's id features or, if it has none, for each of its nodes.
/// Loaders put the vectors after a node's features. A Trainer makes its own. One thread uses it.
class EmbeddingTable {
 public:
  /// For the ids of `data`, best after `permute`. Of `options` it reads `embedding`, `seed` and
  /// `accelerator`, and for a disk `storage.disk`.
  explicit EmbeddingTable(const Dataset& data, const TrainOptions& options = {});
  explicit EmbeddingTable(std::shared_ptr<LearnedVectors> state) : state_(std::move(state)) {}

  /// What it adds to each node of `data`, on the CPU. An id that it lacks gives zeros.
  at::Tensor vectors(const Dataset& data) const;
  const std::shared_ptr<LearnedVectors>& state() const { return state_; }  ///< Opaque.

 private:
  std::shared_ptr<LearnedVectors> state_;
};

/// Adam or SGD for an EmbeddingTable. A step changes only the vectors that its batch read.
class TableOptimizer {
 public:
  /// Of `options` it reads `optimizer`, `momentum`, `weight_decay`, and `embedding.lr` or `lr`.
  TableOptimizer(const std::shared_ptr<EmbeddingTable>& embedding, const TrainOptions& options);

  /// Applies and clears the gradient that a backward pass left in the batch's vectors.
  void step(Batch& batch);
  void set_lr(double lr);

 private:
  std::shared_ptr<VectorOptimizer> state_;
};

}  // namespace hindsight
