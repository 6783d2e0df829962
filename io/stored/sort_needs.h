#pragma once

#include <cstdint>

namespace hindsight {

struct SortNeeds {
  int64_t least_memory = 0;
  int64_t memory = 0;  ///< What the sort takes of the memory on offer.
  int64_t scratch_bytes = 0;
};

}  // namespace hindsight
