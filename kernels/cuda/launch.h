#pragma once

#include <cuda_runtime_api.h>

#include <hindsight/kernels/device/elements.h>

namespace hindsight::cuda {

/// Queues a positive `count` of elements or teams on the current device.
cudaError_t launch(const device::Element& element, int64_t count, cudaStream_t stream);

}  // namespace hindsight::cuda
