#pragma once

#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>

#include <hindsight/core/batching.h>
#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/graph/batch.h>
#include <hindsight/engine/graph/clustered_graph.h>
#include <hindsight/runtime/devices.h>

namespace hindsight {

class BatchPass;
class ClusterBatches;
class BatchSource;
class Disk;
class NeighborSampler;
struct SamplePass;

/// Checks and wraps a dataset whose nodes `permute` has put in the order of `clusters`. One with
/// id features, or without any features, needs an `embedding`, which may be another graph's. Ids
/// are matched as the user wrote them; those that it lacks give zeros, and `reporter` one warning.
std::shared_ptr<const ClusteredGraph> clustered(
    Dataset permuted, Clusters clusters, const std::shared_ptr<EmbeddingTable>& embedding = nullptr,
    const Reporter& reporter = {});

/// One pass over a loader's batches, for a range-based `for`. A batch lives until the loop moves
/// on, unless it is moved out.
class BatchRange {
 public:
  class Iterator {
   public:
    using value_type = Batch;                // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    explicit Iterator(BatchRange* range) : range_(range) {}
    Batch& operator*() const { return *range_->current_; }
    Iterator& operator++() {
      range_->advance();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !range_->current_; }

   private:
    BatchRange* range_;
  };

  /// `next` gives null after the last batch.
  explicit BatchRange(std::function<std::unique_ptr<Batch>()> next) : next_(std::move(next)) {}

  Iterator begin() {
    advance();
    return Iterator(this);
  }
  static std::default_sentinel_t end() { return {}; }

 private:
  void advance() {
    current_.reset();  // First, so that the next batch reuses its memory.
    current_ = next_();
  }

  std::function<std::unique_ptr<Batch>()> next_;
  std::unique_ptr<Batch> current_;
};

struct LoaderOptions {
  int64_t batch_size = 1;  ///< In clusters.
  Batching batching = Batching::kRegroup;
  uint64_t seed = 0;  ///< For the batches, and for the dropout and noise in them.
  EdgeRules edges;    ///< Pass the model's `edge_rules()`.
  /// How many batches are assembled in advance, each by a worker of its own. By default that is up
  /// to 4 with an accelerator, 1 with a core to spare, and otherwise 0: all computing threads then
  /// assemble each batch together, which is faster.
  std::optional<int64_t> prefetch;
  /// Where batches go; null for the CPU. The next batch travels while the current one computes.
  std::shared_ptr<Accelerator> accelerator;
  GpuAggregation gpu_aggregation = GpuAggregation::kOwn;
  /// This much is kept of batches that come again: on the CPU of those of inference, and on an
  /// accelerator that holds the graph of fixed ones too.
  int64_t kept_bytes = int64_t{64} << 20;
  Unlabeled unlabeled = Unlabeled::kKeep;
  int64_t reach = 1;  ///< For Unlabeled::kRefresh: the model's layers, less one.
  /// The chance that a halo node stays in a training batch. Normalised weights are divided by it.
  double halo_rate = 1;

  /// Across ranks, gives each a random part of the seeds, not those that it owns. More rows travel,
  /// but a batch norm sees every class.
  bool mixed_parts = false;
  /// Whether the first pass may upload the edges and dense features for good. It does if they are
  /// in RAM and take at most half the accelerator's free memory. The batches are the same.
  bool graph_on_device = true;
  /// Otherwise the accelerator keeps the features of this many nodes, those with most edges.
  int64_t hot_feature_rows = 0;
  /// See TrainOptions::keep_sums. It needs dense features in RAM, the CPU, and a single rank.
  bool keep_sums = false;
};

/// Shuffled batches for training. What they hold depends on the seed and the epoch alone.
class SubgraphLoader {
 public:
  SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph, const LoaderOptions& options);

  /// The batches of one epoch. The range may outlive the loader.
  BatchRange epoch(int64_t number) const;
  int64_t num_batches() const;  ///< In an epoch.

  const std::shared_ptr<const ClusteredGraph>& graph() const;
  const LoaderOptions& options() const { return options_; }
  at::Device device() const;

  /// The same graph, batched in another way. kInOrder also brings back every cluster and halo node.
  SubgraphLoader rebatched(int64_t batch_size, Batching batching) const;

  /// Spares a pass over the edges. `grouping` is of this graph, batched in any way.
  SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph, const LoaderOptions& options,
                 const ClusterBatches& grouping);
  const ClusterBatches& grouping() const { return *grouping_; }
  /// What makes the batches. Loaders that are derived from this one share it.
  const std::shared_ptr<const BatchSource>& source() const { return source_; }

 private:
  void group_like(const ClusterBatches& grouping);

  LoaderOptions options_;
  std::shared_ptr<const BatchSource> source_;
  std::shared_ptr<const ClusterBatches> grouping_;
};

/// Consecutive clusters in order, for layer-wise inference.
class EvalSubgraphLoader {
 public:
  /// The same graph as `training`, and by default the same batch size.
  explicit EvalSubgraphLoader(const SubgraphLoader& training, int64_t batch_size = 0);
  /// `options.batching` is ignored.
  EvalSubgraphLoader(std::shared_ptr<const ClusteredGraph> graph, LoaderOptions options);

  /// Without features, each batch's `x` has no columns.
  enum class Contents : uint8_t { kWithFeatures, kWithoutFeatures };
  BatchRange batches(Contents contents = Contents::kWithFeatures) const;

  const std::shared_ptr<const ClusteredGraph>& graph() const { return loader_.graph(); }
  const LoaderOptions& options() const { return loader_.options(); }

  /// Batches of any nodes, which need not be whole clusters. `nodes_of` may run on several workers
  /// at once.
  BatchRange batches(int64_t count, std::function<BatchNodes(int64_t)> nodes_of,
                     Contents contents) const;
  const ClusterBatches& grouping() const { return loader_.grouping(); }
  /// A loader of the same batches.
  const SubgraphLoader& in_order() const { return loader_; }

 private:
  SubgraphLoader loader_;
  std::shared_ptr<BatchPass> pass_;  // Every pass is the same, so one schedule serves all layers.
};

/// Batches of seed nodes with a sample of their neighbourhood. They need no
/// histories. What they hold depends on the seed and the epoch alone.
class NeighborLoader {
 public:
  /// `options.batch_size` counts seed nodes, and kInOrder leaves them unshuffled. Each batch that
  /// is prefetched has a thread of its own. `sampling` has a fan-out for each layer of the model.
  NeighborLoader(std::shared_ptr<const ClusteredGraph> graph, const LoaderOptions& options,
                 SamplingOptions sampling);
  /// The same with the graph and options of `clusters`, which spares a pass over the edges.
  NeighborLoader(const SubgraphLoader& clusters, int64_t seeds_per_batch, SamplingOptions sampling);

  /// Every training node once, in batches whose sizes differ by at most one.
  BatchRange epoch(int64_t number) const;
  /// Batches of any distinct nodes, taken in this order. The samples are the same in each call.
  BatchRange batches(std::vector<NodeId> seeds) const;

  int64_t num_batches() const;  ///< In an epoch.
  const std::shared_ptr<const ClusteredGraph>& graph() const;
  const LoaderOptions& options() const { return options_; }
  at::Device device() const;

  /// The first `count` batches of an epoch, all sampled now into a scratch file of `disk`. A
  /// planned cache of the features then knows every read before the first.
  BatchRange epoch_ahead(int64_t number, int64_t count, std::shared_ptr<Disk> disk,
                         const Reporter& reporter = {}) const;

 private:
  NeighborLoader(std::shared_ptr<const BatchSource> source, LoaderOptions options,
                 int64_t seeds_per_batch, SamplingOptions sampling);
  int64_t batches_for(int64_t seeds) const;
  SamplePass pass_over(std::vector<NodeId> seeds, RandomKey key, RandomKey draws) const;
  SamplePass pass_of_epoch(int64_t number) const;

  LoaderOptions options_;
  std::shared_ptr<const BatchSource> source_;
  std::shared_ptr<const NeighborSampler> sampler_;
};

}  // namespace hindsight
