#pragma once

#include <hindsight/engine/storage/workload.h>
#include <hindsight/runtime/ranks.h>

// Every rank plans for the largest share on any, so that all make the same choices. They must
// therefore call the functions in these results together.

namespace hindsight {

ModelSize largest_on_any(const Ranks& ranks, ModelSize model);
CutSizes largest_on_any(const Ranks& ranks, CutSizes cut);
/// `sizes` may be null on all ranks but the first.
SampleSizes largest_on_any(const Ranks& ranks, SampleSizes sizes, int64_t layers);

}  // namespace hindsight
