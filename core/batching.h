#pragma once

#include <cstdint>

namespace hindsight {

enum class Batching : uint8_t {
  kRegroup,  ///< Each epoch draws new groups of clusters.
  /// Consecutive clusters, which the partitioner has shuffled; each epoch shuffles the batches.
  /// Inference has the same batches, so one layout on disk serves both.
  kFixed,
  kInOrder,  ///< The same batches, in order. For inference.
  /// As kRegroup, but each batch gets a like share of every class, and of the training nodes.
  kBalanced,
};

/// What an epoch does with clusters that hold no training node. Under kFixed and kInOrder this
/// applies to whole batches.
enum class Unlabeled : uint8_t {
  kKeep,  ///< They are batched like any other.
  /// Those within reach of a training node form batches of their own, which only push.
  kRefresh,
  kSkip,  ///< They are left to layer-wise inference.
};

}  // namespace hindsight
