#pragma once

// What the functions that run on both a GPU and the host have in common.

#include <cstdint>

#ifdef __CUDACC__
#define HINDSIGHT_ANYWHERE __host__ __device__
#else
#define HINDSIGHT_ANYWHERE
#endif

// A GPU thread waits for each load unless the loop around it has several in flight.
#ifdef __CUDA_ARCH__
#define HINDSIGHT_OVERLAP_LOADS _Pragma("unroll 4")
#else
#define HINDSIGHT_OVERLAP_LOADS
#endif

namespace hindsight::device {

/// The first multiple of `step` that is not below `value`.
constexpr int64_t rounded_up(int64_t value, int64_t step) {
  return (value + step - 1) / step * step;
}

}  // namespace hindsight::device
