#include <ATen/autocast_mode.h>

#include <hindsight/kernels/cpu/narrow_product.h>
#include <hindsight/kernels/precision_scope.h>

namespace hindsight {
namespace {

// These are `torch.backends.cuda.matmul.fp32_precision`. The older `allow_tf32` cannot be read in a
// process that has set that.
at::Float32Precision cuda_products() {
  return at::globalContext().float32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL);
}

void set_cuda_products(at::Float32Precision precision) {
  at::globalContext().setFloat32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL,
                                          precision);
}

}  // namespace

bool takes_effect(Precision precision, c10::DeviceType device) {
  if (device != c10::kCPU) return precision != Precision::kFp32;
  return precision == Precision::kBf16 && cpu::has_narrow_products();
}

bool asks_for_bf16(c10::DeviceType device) {
  return at::autocast::is_autocast_enabled(device) &&
         at::autocast::get_autocast_dtype(device) == at::kBFloat16;
}

PrecisionScope::PrecisionScope(Precision precision, c10::Device device)
    : precision_(takes_effect(precision, device.type()) ? precision : Precision::kFp32),
      device_(device.type()) {
  if (precision_ == Precision::kTf32) {
    previous_products_ = cuda_products();
    set_cuda_products(at::Float32Precision::TF32);
  } else if (precision_ == Precision::kBf16) {
    was_on_ = at::autocast::is_autocast_enabled(device_);
    cache_was_on_ = at::autocast::is_autocast_cache_enabled();
    previous_type_ = at::autocast::get_autocast_dtype(device_);
    at::autocast::set_autocast_enabled(device_, true);
    at::autocast::set_autocast_dtype(device_, at::kBFloat16);
    at::autocast::set_autocast_cache_enabled(false);  // It would keep weights from before a step.
  }
}

PrecisionScope::~PrecisionScope() {
  if (precision_ == Precision::kTf32) {
    // A value that came from a wider setting must go on following that setting.
    set_cuda_products(at::Float32Precision::NONE);
    if (cuda_products() != previous_products_) set_cuda_products(previous_products_);
  } else if (precision_ == Precision::kBf16) {
    at::autocast::set_autocast_enabled(device_, was_on_);
    at::autocast::set_autocast_dtype(device_, previous_type_);
    at::autocast::set_autocast_cache_enabled(cache_was_on_);
  }
}

}  // namespace hindsight
