#include <hindsight/kernels/cuda/launch.h>

namespace hindsight::cuda {
namespace {

template <typename Element>
__global__ void run_grid(device::Grid grid, Element element) {
  grid.run_thread(blockIdx.x, threadIdx.x, element);
}

template <typename Kernel>
__global__ void __launch_bounds__(device::kTeamSize) run_teams(Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
  kernel.gather(blockIdx.x, threadIdx.x, shared);
  __syncthreads();
  kernel.combine(blockIdx.x, threadIdx.x, shared);
}

struct Launcher {
  device::Grid grid;
  cudaStream_t stream;

  template <typename Element>
  void operator()(const Element& element) const {
    if constexpr (device::Teamed<Element>) {
      run_teams<<<static_cast<uint32_t>(grid.count), device::kTeamSize, 0, stream>>>(element);
    } else {
      run_grid<<<grid.blocks(), device::Grid::kThreads, 0, stream>>>(grid, element);
    }
  }
};

}  // namespace

cudaError_t launch(const device::Element& element, int64_t count, cudaStream_t stream) {
  std::visit(Launcher{{count}, stream}, element);
  return cudaGetLastError();
}

}  // namespace hindsight::cuda
