#pragma once

#include <cstdint>

#include <hindsight/engine/storage/placement.h>
#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/storage/workload.h>

// What a learned table adds to a run's footprint, and the rules that the table shares with it.

namespace hindsight {

// The pool between an accelerator and a table on the host. Whole tables move in such pieces too.
constexpr int64_t kEmbeddingBuffers = 4;
constexpr int64_t kEmbeddingBufferBytes = int64_t{2} << 20;

/// How many numbers the optimiser keeps for each weight.
int64_t optimizer_moments(const TrainOptions& options);

/// The place of `work`'s table unless it is on disk: kRam, or with an accelerator perhaps kDevice
/// or kPinned. Throws InputError if it is to be on a device that lacks the room.
Place embedding_place_in_memory(const Workload& work, const TrainOptions& options);

struct EmbeddingNeeds {
  PlanItem item;  ///< Without the cache.
  int64_t cache_bytes = 0;
  int64_t saved_bytes = 0;  ///< In a checkpoint.
};

/// Of a rank that holds this `share` of the rows.
EmbeddingNeeds embedding_needs(const Workload& work, const TrainOptions& options,
                       const Placement& placement, double share);

/// The tensors that give so many nodes their input, and then update the table.
StepBytes embedding_step_bytes(const Workload& work, const TrainOptions& options, int64_t nodes);

}  // namespace hindsight
