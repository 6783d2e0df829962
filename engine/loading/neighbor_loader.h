#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/core/reporter.h>
#include <hindsight/engine/loading/loader.h>

namespace hindsight {

class Disk;
class NeighborSampler;
struct Sample;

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

  // Internal.

  /// The first `count` batches of an epoch, all sampled now into a scratch file of `disk`. A
  /// planned cache of the features then knows every read before the first.
  BatchRange epoch_ahead(int64_t number, int64_t count, std::shared_ptr<Disk> disk,
                         const Reporter& reporter = {}) const;

 private:
  using Samples = std::function<Sample(int64_t index)>;

  NeighborLoader(std::shared_ptr<const BatchStream> stream, LoaderOptions options,
                 int64_t seeds_per_batch, SamplingOptions sampling);
  int64_t batches_for(int64_t seeds) const;
  Samples samples_of(std::vector<NodeId> seeds, RandomKey key) const;
  Samples samples_of_epoch(int64_t number) const;
  BatchRange stream(RandomKey key, int64_t count, Samples samples, bool trains) const;

  LoaderOptions options_;
  std::shared_ptr<const BatchStream> stream_;
  std::shared_ptr<const NeighborSampler> sampler_;
};

}  // namespace hindsight
