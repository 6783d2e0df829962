#pragma once

#include <cstdint>

#include <hindsight/engine/train_options.h>

// How to train, where the options leave it open. docs/methods.md has the measurements behind this.

namespace hindsight {

/// What the choices rest on.
struct Problem {
  int64_t nodes = 0;
  int64_t training_nodes = 0;
  int64_t classes = 0;
  int layers = 0;
};

/// `options` with a method, and with what that method needs before the graph is cut. Throws
/// InputError if the fan-out does not suit the layers.
TrainOptions with_method(TrainOptions options, const Problem& problem);

/// `options` with what depends on their batches, of which an epoch has `steps`.
TrainOptions with_pace(TrainOptions options, int64_t steps);

/// The clusters in a batch, which under sampling is one of layer-wise inference; 0 if not chosen.
inline int64_t clusters_per_batch(const TrainOptions& options) {
  return options.method == Method::kNeighbor ? options.inference_batch_size : options.batch_size;
}

/// Whether evaluation is a layer-wise pass, which needs histories and leaves them fresh.
inline bool evaluates_layerwise(const TrainOptions& options) {
  return options.eval_every > 0 &&
         (options.method != Method::kNeighbor || options.evaluation == Evaluation::kLayerwise);
}

/// No plan foresees a sample's reads, unless it was drawn ahead.
inline CachePolicy sampled_cache_policy(const TrainOptions& options) {
  const CachePolicy asked = options.storage.cache_policy;
  return asked == CachePolicy::kPlanned && !options.sample_ahead ? CachePolicy::kLfu : asked;
}

}  // namespace hindsight
