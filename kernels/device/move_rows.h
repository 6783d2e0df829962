#pragma once

// Moving rows of float32 matrices on a device, outside autograd. Matrices are contiguous. Ids are
// int32 and in range, and undefined ones stand for all rows in order.

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/device/row_elements.h>

namespace hindsight::device {

/// Moves the rows `from_ids` of `from` to the rows `to_ids` of `to`, but for negative ones of
/// those.
void move_rows(const at::Tensor& from, const at::Tensor& from_ids, const at::Tensor& to,
               const at::Tensor& to_ids, Move how = Move::kCopy, RowDropout dropout = {});

/// The rows `ids` of `matrix`.
at::Tensor gathered(const at::Tensor& matrix, const at::Tensor& ids, RowDropout dropout = {});

}  // namespace hindsight::device
