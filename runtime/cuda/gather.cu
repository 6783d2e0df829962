#include <hindsight/runtime/cuda/gather.h>

namespace hindsight::cuda {
namespace {

// These have more bytes on their way than the bus holds, and leave the GPU to the computation.
constexpr int kBlocks = 32;
constexpr int kThreads = 512;

template <typename Lane>
__global__ void gather_lanes(Lane* __restrict__ to, const Lane* __restrict__ from,
                             const NodeId* __restrict__ ids, int64_t count, int64_t lanes) {
#pragma unroll 4
  for (int64_t i = (blockIdx.x * kThreads) + threadIdx.x; i < count; i += kBlocks * kThreads)
    to[i] = from[(ids[i / lanes] * lanes) + (i % lanes)];
}

template <typename Lane>
void launch_lanes(const RowGather& rows, cudaStream_t stream) {
  const int64_t lanes = rows.width * sizeof(float) / sizeof(Lane);
  gather_lanes<<<kBlocks, kThreads, 0, stream>>>(reinterpret_cast<Lane*>(rows.to),
                                                 reinterpret_cast<const Lane*>(rows.from), rows.ids,
                                                 rows.rows * lanes, lanes);
}

}  // namespace

cudaError_t launch_gather(const RowGather& rows, cudaStream_t stream) {
  (rows.width % 4 == 0 ? launch_lanes<float4> : launch_lanes<float>)(rows, stream);
  return cudaGetLastError();
}

}  // namespace hindsight::cuda
