#pragma once

// Moving rows of float32 matrices on a device, outside autograd. Matrices are contiguous. Ids are
// int32 and in range, and undefined ones stand for all rows in order.

#include <optional>

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/device/row_elements.h>

namespace hindsight::device {

/// Moves the rows `from_ids` of `from` to the rows `to_ids` of `to`, but for negative ones of
/// those.
void move_rows(const at::Tensor& from, const at::Tensor& from_ids, const at::Tensor& to,
               const at::Tensor& to_ids, Move how = Move::kCopy);

/// The rows `ids` of `matrix`.
at::Tensor gathered(const at::Tensor& matrix, const at::Tensor& ids, const Dropping& dropping = {});

/// Rows that still lie in a larger matrix, and whose dropout is still to come. A sum of neighbours
/// reads them there, so that a halo is never copied.
class PickedRows {
 public:
  PickedRows(at::Tensor whole, at::Tensor ids);

  int64_t size() const { return ids_.size(0); }
  /// Throws InputError if it has changed since the rows were picked.
  const at::Tensor& whole() const;
  const at::Tensor& ids() const { return ids_; }
  Dropping dropping() const;

  /// Empty if they have dropout already.
  std::optional<PickedRows> with_dropout(float probability, RandomKey key) const;
  at::Tensor dense() const { return gathered(whole(), ids_, dropping()); }

 private:
  at::Tensor whole_;
  at::Tensor ids_;
  int64_t version_;
  float probability_ = 0;
  RandomKey key_;
};

}  // namespace hindsight::device
