#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include <hindsight/core/sampler.h>
#include <hindsight/engine/loading/batch_pass.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/loading/outbound_edges.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/engine/tasks/task.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {

/// A batch's nodes and edges.
struct BatchStructure {
  std::shared_ptr<const BatchNodes> nodes;
  std::vector<Subgraph> graphs;             ///< One, or for a sample one for each layer.
  std::shared_ptr<OutboundEdges> outbound;  ///< In their place, where an accelerator makes them.
};

/// As much of a batch as can be made without LibTorch, and so on a worker. Features that may be on
/// another rank are left null, for RoutedBatches.
struct HostBatch {
  BatchStructure structure;
  bool with_features = true;
  std::function<Rows()> own_features;
  std::function<Rows()> halo_features;
  std::vector<int64_t> train_rows;
  BatchTransit transit;
  bool is_sample = false;
  // Of a sample that the host has drawn, whose `own_features` are the rows of all its nodes,
  // rising.
  Rows::Ids rising;
  Rows::Ids places;
  int64_t first_layer_own = 0;
};

/// Batch::train_rows and Batch::train_labels.
struct BatchTargets {
  at::Tensor rows;
  at::Tensor labels;
};

/// The features on the CPU. `own_features` is what the batch's function of that name has given.
Embeddings inputs_of(const HostBatch& host, const Rows& own_features);

/// Cuts batches out of one graph. Thread-safe.
class BatchAssembler {
 public:
  BatchAssembler(std::shared_ptr<const ClusteredGraph> graph, const EdgeRules& rules);

  const std::shared_ptr<const ClusteredGraph>& graph() const { return graph_; }

  const std::shared_ptr<const Degrees>& degrees() const { return degrees_; }
  const EdgeRules& rules() const { return rules_; }
  /// Of the edges of its batches.
  int64_t attribute_width() const {
    return rules_.attributes ? graph_->topology->attribute_width() : 0;
  }

  BatchStructure structure(std::shared_ptr<const BatchNodes> nodes);
  /// With only the halo of `kept`, which has the share `rate` of that of `all`.
  BatchStructure structure(const BatchNodes& all, std::shared_ptr<const BatchNodes> kept,
                           double rate);
  /// A graph's batches must come here in order, as a cache of features needs.
  HostBatch fetch(BatchStructure structure, bool with_features, Lookahead ahead = {}) const;
  /// The same for a sample, in steps: what its rising seeds alone tell, that and its nodes, the
  /// edges of its layers, and its features.
  HostBatch around_seeds(std::span<const NodeId> seeds) const;
  HostBatch sampled(const Sample& sample) const;
  std::vector<Subgraph> layers(const Sample& sample, const NeighborSampler& sampler) const;
  HostBatch fetch_sampled(HostBatch host) const;

  /// The steps that need LibTorch. Learned rows are left unread, since a step may yet change them.
  BatchTargets targets(const HostBatch& host) const;
  std::unique_ptr<Batch> finish(HostBatch host, const Embeddings& x, const BatchTargets& targets,
                                RandomKey key) const;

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

/// The aggregate of the features, which are dense, for every node of the assembler's graph.
at::Tensor aggregate_features(BatchAssembler& assembler, const AggregateOptions& options);

/// Assembles each batch that comes again only once, for as many as `bytes` hold. Thread-safe.
class KeptBatches {
 public:
  KeptBatches(std::shared_ptr<BatchAssembler> assembler, int64_t bytes)
      : assembler_(std::move(assembler)), room_(bytes) {}

  BatchStructure structure(BatchPass& pass, int64_t index);

 private:
  std::shared_ptr<BatchAssembler> assembler_;
  std::mutex mutex_;
  int64_t room_;
  std::map<ClusterBatches::Group, BatchStructure> kept_;
};

}  // namespace hindsight
