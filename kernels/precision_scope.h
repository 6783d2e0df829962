#pragma once

#include <ATen/Context.h>
#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <hindsight/runtime/devices.h>

namespace hindsight {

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
