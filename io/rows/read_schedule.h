#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <hindsight/core/ids.h>

namespace hindsight {

/// The rows that each step of a pass will read. It is worked out only when a cache first consults
/// it, so it costs nothing where there is none. Thread-safe.
class ReadSchedule {
 public:
  /// `rows_of(step)` rise, and are below `rows`.
  ReadSchedule(int64_t rows, int64_t steps, std::function<std::vector<NodeId>(int64_t)> rows_of);

  /// The RAM that a schedule takes once it is worked out, given the reads of all its steps.
  static int64_t bytes(int64_t rows, int64_t reads);
};

}  // namespace hindsight
