#pragma once

#include <cstdint>
#include <functional>

#include <hindsight/engine/plan/footprint.h>
#include <hindsight/engine/storage/resources.h>
#include <hindsight/engine/storage/workload.h>

namespace hindsight {

struct Choice {
  Placement placement;
  BatchSizes batches;
  Footprint footprint;
};

/// Decides what `options` leave open, within `memory`: all in RAM if that fits; else as little on
/// disk as will do; else smaller batches, and then more parts. What is left over caches rows. If
/// nothing fits, the result is the smallest.
///
/// `cut_of` gives the sizes for a number of parts, which is `options.parts` unless that is 0.
Choice choose_placement(const Workload& work, const TrainOptions& options, int64_t memory,
                        const std::function<CutSizes(int64_t parts)>& cut_of);

/// The same for a graph that is not cut yet.
Choice estimated_choice(const Workload& work, const TrainOptions& options, int64_t memory);
/// `options` with parts, and with a partitioner if those call for one. They follow from the sizes
/// alone, so that they are the same once the graph is prepared.
TrainOptions with_parts(TrainOptions options, const Workload& work, int64_t memory);

/// Where a run's files go. A preparation's scratch files are gone before the run's are made.
std::vector<DiskNeed> disk_needs(const Footprint& run, int64_t preparation_scratch_bytes,
                                 const TrainOptions& options, const Resources& resources);

/// `options` with the choice filled in.
TrainOptions with_choice(TrainOptions options, const Workload& work, const Choice& choice);

}  // namespace hindsight
