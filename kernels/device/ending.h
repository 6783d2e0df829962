#pragma once

// What follows a product or a norm on an accelerator, outside autograd.

#include <hindsight/kernels/device/row_elements.h>
#include <hindsight/kernels/linear.h>

namespace hindsight::device {

/// A value for each column. Null stands for what is absent.
struct ColumnMap {
  const float* center = nullptr;
  const float* scale = nullptr;
  const float* bias = nullptr;
};

/// Writes the ending of `(sum - center) * scale + bias` to `out`, and returns the ReLU's mask if
/// that `learns`.
at::Tensor end_into(const at::Tensor& out, const at::Tensor& sum, const ColumnMap& map,
                    const Ending& ending, bool learns);

struct SumGradients {
  at::Tensor of_sum;
  at::Tensor of_bias;
};

/// What `grad` is behind the mask `passed`, as `type`; and its column sums, if `with_bias`.
SumGradients passed_gradients(const at::Tensor& grad, const at::Tensor& passed, at::ScalarType type,
                              bool with_bias);

}  // namespace hindsight::device
