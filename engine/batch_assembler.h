#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include <hindsight/core/adjacency.h>
#include <hindsight/engine/batch.h>

namespace hindsight {

/// A batch's nodes and edges.
struct BatchStructure {
  std::shared_ptr<const BatchNodes> nodes;
  Subgraph graph;
};

/// As much of a batch as can be made without LibTorch, and so on a worker.
struct HostBatch {
  BatchStructure structure;
  std::function<Rows()> own_features;
  std::function<Rows()> halo_features;
  std::vector<int64_t> train_rows;
  Lookahead ahead;
  LearnedRows learned;
  /// The blocks of the adjacency that an accelerator will need.
  std::vector<Subgraph::Block> blocks{Subgraph::Block::kInner, Subgraph::Block::kOuter};
};

/// Cuts batches out of one graph. Thread-safe.
class BatchAssembler {
 public:
  BatchAssembler(std::shared_ptr<const ClusteredGraph> graph, const EdgeRules& rules);

  const std::shared_ptr<const ClusteredGraph>& graph() const { return graph_; }

  BatchStructure structure(std::shared_ptr<const BatchNodes> nodes);
  HostBatch fetch(BatchStructure structure, bool with_features, Lookahead ahead = {}) const;
  /// The step that needs LibTorch. It leaves learned rows unread, since a step may yet change them.
  std::unique_ptr<Batch> finish(HostBatch host, RandomKey key) const;

 private:
  std::shared_ptr<const ClusteredGraph> graph_;
  std::mutex builder_mutex_;
  AdjacencyBuilder builder_;
};

}  // namespace hindsight
