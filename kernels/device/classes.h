#pragma once

// What a classifier does with its scores on an accelerator. They are a float32 matrix.

#include <ATen/core/Tensor.h>

namespace hindsight::device {

/// With more classes than this, LibTorch's kernels are quicker, which share a row among threads.
inline constexpr int64_t kMostClassesForOneThread = 256;

/// The mean cross-entropy of the distinct `rows`, of which there is at least one.
at::Tensor cross_entropy(const at::Tensor& scores, const at::Tensor& rows,
                         const at::Tensor& labels);

/// As int32: each row's first highest score, or -1 if any of its scores is not finite.
at::Tensor best_classes(const at::Tensor& scores);

}  // namespace hindsight::device
