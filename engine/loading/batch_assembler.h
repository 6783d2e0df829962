#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include <hindsight/core/sampler.h>
#include <hindsight/engine/loading/batch_pass.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/engine/tasks/task.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {

/// A batch's nodes and edges.
struct BatchStructure {
  std::shared_ptr<const BatchNodes> nodes;
  Subgraph graph;
};

/// As much of a batch as can be made without LibTorch, and so on a worker. Features that may be on
/// another rank are left null, for RoutedBatches.
struct HostBatch {
  BatchStructure structure;
  std::function<Rows()> own_features;
  std::function<Rows()> halo_features;
  std::vector<int64_t> train_rows;
  BatchTransit transit;
  /// The blocks of the adjacency that an accelerator will need.
  std::vector<SubgraphBlocks::Block> blocks{SubgraphBlocks::Block::kInner,
                                            SubgraphBlocks::Block::kOuter};
  // Of a sample, whose `own_features` are the rows of all its nodes, rising.
  Rows::Ids rising;
  std::vector<NodeId> places;
};

/// Cuts batches out of one graph. Thread-safe.
class BatchAssembler {
 public:
  BatchAssembler(std::shared_ptr<const ClusteredGraph> graph, const EdgeRules& rules);

  const std::shared_ptr<const ClusteredGraph>& graph() const { return graph_; }

  const std::shared_ptr<const Degrees>& degrees() const { return degrees_; }

  BatchStructure structure(std::shared_ptr<const BatchNodes> nodes);
  /// With only the halo of `kept`, which has the share `rate` of that of `all`.
  BatchStructure structure(const BatchNodes& all, std::shared_ptr<const BatchNodes> kept,
                           double rate);
  /// A graph's batches must come here in order, as a cache of features needs.
  HostBatch fetch(BatchStructure structure, bool with_features, Lookahead ahead = {}) const;
  /// The same two steps for a sample.
  HostBatch sampled(Sample sample, const NeighborSampler& sampler) const;
  HostBatch fetch_sampled(HostBatch host) const;
  /// The step that needs LibTorch. It leaves learned rows unread, since a step may yet change them.
  std::unique_ptr<Batch> finish(HostBatch host, RandomKey key) const;

 private:
  AdjacencyBuilder take_builder();
  Adjacency build(const BatchNodes& nodes);
  BatchStructure with_edges(std::shared_ptr<const BatchNodes> nodes, Adjacency edges) const;

  std::shared_ptr<const ClusteredGraph> graph_;
  EdgeRules rules_;
  std::shared_ptr<const Task> task_;
  std::shared_ptr<const Degrees> degrees_;
  // A builder serves one thread at a time, so there are as many as have been needed at once.
  std::mutex builders_mutex_;
  std::vector<AdjacencyBuilder> idle_builders_;
};

/// Assembles each batch that comes again only once, for as many as `kept_bytes` hold. Thread-safe.
class KeptBatches {
 public:
  KeptBatches(std::shared_ptr<BatchAssembler> assembler, const LoaderOptions& options);

  BatchStructure structure(BatchPass& pass, int64_t index);

 private:
  std::shared_ptr<BatchAssembler> assembler_;
  bool with_transposes_;  // Whether training may add them to what is kept.
  std::mutex mutex_;
  int64_t room_;
  std::map<ClusterBatches::Group, BatchStructure> kept_;
};

}  // namespace hindsight
