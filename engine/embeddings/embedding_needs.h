#pragma once

#include <cstdint>

#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/storage/placement.h>
#include <hindsight/engine/storage/workload.h>

// What an EmbeddingTable takes, and the rules by which it allocates that.

namespace hindsight {

// The pool between an accelerator and vectors on the host. Copies of all move in such pieces too.
constexpr int64_t kEmbeddingBuffers = 4;
constexpr int64_t kEmbeddingBufferBytes = int64_t{2} << 20;

/// How many numbers the optimiser keeps for each weight.
int64_t optimizer_moments(const TrainOptions& options);

/// The place of `work`'s learned vectors unless they are on disk: kRam, or with an accelerator
/// perhaps kDevice or kPinned. Throws InputError if they are to be on a device that lacks the room.
Place embedding_place_in_memory(const Workload& work, const TrainOptions& options);

struct EmbeddingNeeds {
  PlanItem item;  ///< Without the cache.
  int64_t cache_bytes = 0;
  int64_t saved_bytes = 0;  ///< In a checkpoint.
};

EmbeddingNeeds embedding_needs(const Sizing& run);

/// The tensors that give so many nodes their input, and then update their vectors.
StepBytes embedding_step_bytes(const Sizing& run, int64_t nodes);

}  // namespace hindsight
