#pragma once

#include <ATen/Context.h>
#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <hindsight/runtime/devices.h>

namespace hindsight {

/// Whether `precision` changes any product on `device`. If not, they stay float32.
bool takes_effect(Precision precision, c10::DeviceType device);

/// Whether a PrecisionScope, or LibTorch's own autocast, is asking for bfloat16 on this thread.
bool asks_for_bf16(c10::DeviceType device);

/// While it lives, LibTorch's products on `device` run in `precision`, in users' layers too.
/// kBf16 holds for the calling thread; kTf32 is LibTorch's switch for the whole process.
class PrecisionScope {
 public:
  PrecisionScope(Precision precision, c10::Device device);
  PrecisionScope(const PrecisionScope&) = delete;
  PrecisionScope& operator=(const PrecisionScope&) = delete;
  ~PrecisionScope();

 private:
  Precision precision_;
  c10::DeviceType device_;
  at::Float32Precision previous_products_ = at::Float32Precision::NONE;
  bool was_on_ = false;
  bool cache_was_on_ = false;
  c10::ScalarType previous_type_ = c10::ScalarType::Undefined;
};

}  // namespace hindsight
