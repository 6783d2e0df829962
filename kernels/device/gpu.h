#pragma once

// What a GPU back end provides: cuda/ or no_gpu.cpp, chosen at link time. Work is queued
// on the GPU's current stream.

#include <hindsight/kernels/device/elements.h>
#include <hindsight/kernels/device/sparse_matrix.h>

namespace hindsight::device {

void launch_on_gpu(const Element& element, int64_t count, at::Device gpu);

bool gpu_library_can_be_deterministic();

/// `edges * x` through the vendor's library. No operand is empty, `x` is contiguous, and `edges`
/// has at most 2^30 entries, all distinct. `weights` is undefined, or the same in every call.
at::Tensor product_on_gpu(const EdgeGroups& edges, const at::Tensor& weights, bool deterministic,
                          const at::Tensor& x);

}  // namespace hindsight::device
