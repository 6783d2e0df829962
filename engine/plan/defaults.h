#pragma once

#include <cstdint>

#include <hindsight/engine/train_options.h>

// How to train, where the options leave it open. docs/methods.md has the measurements behind this.

namespace hindsight {

constexpr int64_t kFewestBatches = 4;
/// In an epoch: from here on, the noise and the staleness of small batches are worth a remedy.
constexpr int64_t kManySteps = 16;

/// What the choices rest on.
struct Problem {
  int64_t nodes = 0;
  int64_t training_nodes = 0;
  int layers = 0;
};

/// `options` with a method, and with what that method needs before the graph is cut. Throws
/// InputError if the fan-out does not suit the layers.
TrainOptions with_method(TrainOptions options, const Problem& problem);

/// The batches of an epoch that train soonest, where memory is no concern.
int64_t usual_batches(int64_t nodes, bool accelerated);
/// The fewest clusters in a batch that give every class its share.
int64_t clusters_to_mix(int64_t classes);
/// So many parts that each of the usual batches has that many.
int64_t parts_to_mix(int64_t nodes, int64_t classes, bool accelerated);

/// `options` with what depends on the `steps` of an epoch and the training nodes in each.
TrainOptions with_pace(TrainOptions options, int64_t steps, int64_t training_nodes);

/// The clusters in a batch, which under sampling is one of layer-wise inference; 0 if not chosen.
inline int64_t clusters_per_batch(const TrainOptions& options) {
  return options.method == Method::kNeighbor ? options.eval_clusters : options.batch_size;
}

/// Whether evaluation is a layer-wise pass, which needs histories and leaves them fresh.
inline bool evaluates_layerwise(const TrainOptions& options) {
  return options.eval_every > 0 &&
         (options.method != Method::kNeighbor || options.eval_method == EvalMethod::kLayerwise);
}

/// Where no schedule lists the reads, the rows that are read most stand in for the planned ones.
inline CachePolicy unplanned(CachePolicy policy) {
  return policy == CachePolicy::kPlanned ? CachePolicy::kLfu : policy;
}

/// For the features that batches ask for. No plan foresees a sample's, unless it was drawn ahead.
inline CachePolicy feature_cache_policy(const TrainOptions& options) {
  const CachePolicy asked = options.storage.cache_policy;
  const bool foreseen = options.method != Method::kNeighbor || options.sample_ahead;
  return foreseen ? asked : unplanned(asked);
}

/// For the features and histories on disk. No plan foresees what other ranks will ask for.
inline CachePolicy disk_cache_policy(const TrainOptions& options) {
  const CachePolicy asked = options.storage.cache_policy;
  return options.ranks.several() ? unplanned(asked) : asked;
}

/// For the features that samples read on disk.
inline CachePolicy sampled_cache_policy(const TrainOptions& options) {
  return options.ranks.several() ? disk_cache_policy(options) : feature_cache_policy(options);
}

}  // namespace hindsight
