#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <hindsight/core/batching.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/runtime/devices.h>

namespace hindsight {

class BatchPass;
class ClusterBatches;
class KeptBatches;
struct BatchStream;
struct GroupingOptions;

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
  GpuAggregation gpu_aggregation = GpuAggregation::kCusparse;
  /// This much is kept of the adjacencies of batches that come again: those of inference, and on an
  /// accelerator fixed ones in training too.
  int64_t kept_bytes = int64_t{64} << 20;
  Unlabeled unlabeled = Unlabeled::kKeep;
  int64_t reach = 1;  ///< For Unlabeled::kRefresh: the model's layers, less one.
  /// The chance that a halo node stays in a training batch. Normalised weights are divided by it.
  double halo_rate = 1;

  // Internal.

  /// Across ranks, gives each a random part of the seeds, not those that it owns. More rows travel,
  /// but a batch norm sees every class.
  bool mixed_parts = false;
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

  // Internal.

  /// Spares a pass over the edges. `plan` is of this graph, batched in any way.
  SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph, const LoaderOptions& options,
                 const ClusterBatches& plan);
  const ClusterBatches& plan() const { return *plan_; }

 private:
  friend class EvalSubgraphLoader;
  friend class NeighborLoader;

  GroupingOptions plan_options() const;

  LoaderOptions options_;
  std::shared_ptr<const BatchStream> stream_;
  std::shared_ptr<const ClusterBatches> plan_;
  std::shared_ptr<KeptBatches> kept_;
};

/// Consecutive clusters in order, for layer-wise inference.
class EvalSubgraphLoader {
 public:
  /// The same graph and batch size as `training`.
  explicit EvalSubgraphLoader(const SubgraphLoader& training);
  /// `options.batching` is ignored.
  EvalSubgraphLoader(std::shared_ptr<const ClusteredGraph> graph, LoaderOptions options);

  /// Without features, each batch's `x` has no columns.
  enum class Contents : uint8_t { kWithFeatures, kWithoutFeatures };
  BatchRange batches(Contents contents = Contents::kWithFeatures) const;

  const std::shared_ptr<const ClusteredGraph>& graph() const { return loader_.graph(); }
  const LoaderOptions& options() const { return loader_.options(); }

  // Internal.

  /// Batches of any nodes, which need not be whole clusters. `nodes_of` may run on several workers
  /// at once.
  BatchRange batches(int64_t count, std::function<BatchNodes(int64_t)> nodes_of,
                     Contents contents) const;
  const ClusterBatches& plan() const { return loader_.plan(); }
  /// A loader of the same batches.
  const SubgraphLoader& in_order() const { return loader_; }

 private:
  SubgraphLoader loader_;
  std::shared_ptr<BatchPass> pass_;  // Every pass is the same, so one schedule serves all layers.
};

}  // namespace hindsight
