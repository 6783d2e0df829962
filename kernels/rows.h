#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/core/ids.h>

namespace hindsight {

class RowForm;

/// A matrix with a row per node, in the form that was cheapest to get: a tensor, rows that still
/// lie in a larger matrix, or a sparse matrix. Kernels work on each form as it is; `tensor()` makes
/// any of them plain. Copies share their state, as tensors do.
class Rows {
 public:
  using Ids = std::shared_ptr<const std::vector<NodeId>>;

  Rows(const at::Tensor& dense);  // NOLINT(*-explicit-*): a tensor is the usual form

  explicit Rows(std::shared_ptr<RowForm> form) : form_(std::move(form)) {}
  /// The rows `ids`, which must rise, of a float32 matrix that is not copied. They are constants.
  /// Reading them after `whole` has changed is an error.
  static Rows in_place(const at::Tensor& whole, Ids ids);

  int64_t size() const;
  int64_t width() const;
  at::Device device() const;

  /// A dense tensor that shares no memory with a larger matrix. It is made on the first call.
  const at::Tensor& tensor() const;
  /// As `tensor()`, but perhaps a view of the larger matrix: neither change it nor keep it.
  at::Tensor peek() const;

  /// The rows at `places`, in that order. Sparse rows stay sparse, and constant ones at rising
  /// places are not copied.
  Rows picked(std::span<const NodeId> places) const;

  /// The rows as they are stored, which is what Hindsight's kernels read.
  RowForm& form() const { return *form_; }

 private:
  std::shared_ptr<RowForm> form_;
};

/// The Euclidean distance between each row of `a` and the same row of `b`. Where it is zero, so is
/// its gradient.
at::Tensor row_distances(const at::Tensor& a, const at::Tensor& b);

}  // namespace hindsight
