#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/storage/placement.h>

namespace hindsight {

/// All that a run holds at once, on the rank that holds most.
struct Footprint {
  std::vector<PlanItem> items;
  int64_t cache_bytes = 0;         ///< Counted in the items too.
  int64_t remote_cache_bytes = 0;  ///< As are these two.
  int64_t checkpoint_bytes = 0;
  int64_t steps = 0;  ///< See StepNeeds.
  Place history_place = Place::kAuto;

  PlanItem total() const;
};

/// Asks the method and each store what it would take, and adds what belongs to neither.
Footprint footprint(const Sizing& run);

}  // namespace hindsight
