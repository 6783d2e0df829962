#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <hindsight/core/degrees.h>
#include <hindsight/core/sampler.h>
#include <hindsight/engine/loading/batch_pass.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/io/disk/disk.h>

namespace hindsight {

/// One pass over groups of clusters.
struct ClusterPass {
  RandomKey key;  ///< For the dropout and noise in its batches, as in the other kinds of pass.
  std::shared_ptr<BatchPass> groups;
  bool trains = false;  ///< Whether a backward pass will follow each batch.
  bool recurs = false;  ///< Whether later passes have the same groups.
  bool with_features = true;
  double halo_rate = 1;
};

/// One pass of inference over lists of nodes, which need not be whole clusters.
struct ListedPass {
  RandomKey key;
  int64_t count = 0;
  std::function<BatchNodes(int64_t index)> nodes;  ///< It may run on several workers at once.
  bool with_features = true;
};

/// One pass over samples around `seeds`, which are dealt evenly into `count` batches.
struct SamplePass {
  RandomKey key;
  RandomKey draws;
  std::shared_ptr<const NeighborSampler> sampler;
  std::shared_ptr<const std::vector<NodeId>> seeds;
  int64_t count = 0;
  /// If set, the first `drawn_ahead` samples go into a scratch file at once, and end the pass.
  std::shared_ptr<Disk> disk;
  int64_t drawn_ahead = 0;
  Reporter reporter;

  std::vector<NodeId> seeds_of(int64_t batch) const {
    return {seeds->begin() + (std::ssize(*seeds) * batch / count),
            seeds->begin() + (std::ssize(*seeds) * (batch + 1) / count)};
  }
};

/// Makes a graph's batches, and delivers them to the device that computes. A loader says which
/// batches it wants; where and how they are made is the source's affair, and changes no result.
/// A range may outlive its source.
class BatchSource {
 public:
  virtual ~BatchSource() = default;
  virtual const std::shared_ptr<const ClusteredGraph>& graph() const = 0;
  /// Of the whole graph, under the loader's edge rules.
  virtual const std::shared_ptr<const Degrees>& degrees() const = 0;

  virtual BatchRange batches(ClusterPass pass) const = 0;
  virtual BatchRange batches(ListedPass pass) const = 0;
  virtual BatchRange batches(SamplePass pass) const = 0;
};

/// The host's threads assemble the batches, or gather what an accelerator needs to do so itself.
std::shared_ptr<const BatchSource> batch_source(std::shared_ptr<const ClusteredGraph> graph,
                                                const LoaderOptions& options);

}  // namespace hindsight
