#pragma once

#include <cstddef>
#include <span>

#include <ATen/core/Tensor.h>

namespace hindsight {

/// The memory of a contiguous tensor on the CPU.
inline std::span<std::byte> tensor_bytes(const at::Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.data_ptr()), tensor.nbytes()};
}

}  // namespace hindsight
