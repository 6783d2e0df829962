#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/engine/storage/placement.h>
#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/storage/workload.h>

namespace hindsight {

/// All that a run holds at once, on the rank that holds most.
struct Footprint {
  std::vector<PlanItem> items;
  int64_t cache_bytes = 0;         ///< Counted in the items too.
  int64_t remote_cache_bytes = 0;  ///< As are these two.
  int64_t checkpoint_bytes = 0;

  PlanItem total() const;
};

Footprint footprint(const Workload& work, const TrainOptions& options, const CutSizes& cut,
                    const BatchSizes& batches, const Placement& placement);

}  // namespace hindsight
