#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hindsight {

enum class Phase : uint8_t { kProducts, kAggregation, kRowOperations, kAssembly, kHistory, kRest };

/// Where the computing thread's wall time went. The phases add up to the whole.
struct Profile {
  std::array<double, 6> phase_seconds{};
  double product_flops = 0;  ///< Operations in the dense products of Hindsight's kernels.

  double& operator[](Phase phase) { return phase_seconds.at(static_cast<size_t>(phase)); }
  double operator[](Phase phase) const { return phase_seconds.at(static_cast<size_t>(phase)); }
};

}  // namespace hindsight
