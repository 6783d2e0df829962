#pragma once

#include <cuda_runtime_api.h>

#include <hindsight/runtime/row_gather.h>

namespace hindsight::cuda {

/// Queues a kernel that reads the rows over the bus. There is at least one, and their matrix is
/// pinned. Both matrices start at multiples of 16 bytes.
cudaError_t launch_gather(const RowGather& rows, cudaStream_t stream);

}  // namespace hindsight::cuda
