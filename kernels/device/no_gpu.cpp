#include <hindsight/core/error.h>
#include <hindsight/kernels/device/gpu.h>

namespace hindsight::device {
namespace {

[[noreturn]] void refuse(at::Device gpu) {
  throw InputError("a tensor is on {}, but Hindsight was built without CUDA", gpu.str());
}

}  // namespace

void launch_on_gpu(const Element&, int64_t, at::Device gpu) { refuse(gpu); }

bool gpu_library_can_be_deterministic() { return false; }

at::Tensor product_on_gpu(const EdgeGroups&, const at::Tensor&, bool, const at::Tensor& x) {
  refuse(x.device());
}

}  // namespace hindsight::device
