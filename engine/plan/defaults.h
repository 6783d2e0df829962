#pragma once

#include <cstdint>

#include <hindsight/engine/storage/workload.h>
#include <hindsight/engine/train_options.h>

// How to train, where the options leave it open. docs/methods.md has the measurements behind this.

namespace hindsight {

constexpr int64_t kFewestBatches = 4;
/// In an epoch: from here on, the noise and the staleness of small batches are worth a remedy.
constexpr int64_t kManySteps = 16;

/// Whether rows pass through so many histories that their staleness adds up.
bool is_deep(const ModelSize& model);
/// The batches of an epoch that train soonest, where memory is no concern.
int64_t usual_batches(const Workload& work);
/// The fewest clusters in a batch that give every class its share.
int64_t clusters_to_mix(int64_t classes);
/// So many parts that each of the usual batches has that many.
int64_t parts_to_mix(const Workload& work);

/// `options` with what depends on the `steps` of an epoch and the training nodes in each.
TrainOptions with_pace(TrainOptions options, int64_t steps, int64_t training_nodes);

}  // namespace hindsight
