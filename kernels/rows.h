#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/core/ids.h>

namespace hindsight {

struct Csr;

/// A matrix with a row per node, in the form that was cheapest to get: a tensor, rows that still
/// lie in a larger table, or a sparse matrix. Kernels work on each form as it is; `tensor()` makes
/// any of them plain. Copies share their state, as tensors do.
class Rows {
 public:
  using Ids = std::shared_ptr<const std::vector<NodeId>>;

  Rows(const at::Tensor& dense);  // NOLINT(*-explicit-*): a tensor is the usual form

  /// The rows `ids`, which must rise, of a float32 matrix that is not copied. They are constants.
  /// Reading them after `table` has changed is an error.
  static Rows in_table(at::Tensor table, Ids ids);

  int64_t size() const;
  int64_t width() const;
  at::Device device() const;

  /// A dense tensor that shares no memory with any table. It is made on the first call.
  const at::Tensor& tensor() const;
  /// As `tensor()`, but perhaps a view of the table: neither change it nor keep it.
  at::Tensor peek() const;

  /// The rows at `places`, in that order. Sparse rows stay sparse, and constant ones at rising
  /// places are not copied.
  Rows picked(std::span<const NodeId> places) const;

  // Internal.

  /// As `in_table`, in any order, where a negative id stands for the row `~id` of `extra`.
  static Rows in_tables(at::Tensor table, at::Tensor extra, Ids ids);
  static Rows sparse(Csr matrix);
  /// The matrix while it is sparse, otherwise null.
  std::shared_ptr<const Csr> sparse_matrix() const;

  /// The table while the rows lie in one, otherwise undefined; and the same rows of another.
  at::Tensor table() const;
  Rows same_rows_of(const at::Tensor& other, const at::Tensor& other_extra = {}) const;

  /// For kernels: row `i` is row `ids[i]` of `values`, or row `i` if `ids` is null.
  struct Source {
    at::Tensor values;
    const NodeId* ids = nullptr;
    at::Tensor extra;  ///< Only for rows from `in_tables`.
  };
  Source source() const;

 private:
  struct State;
  explicit Rows(std::shared_ptr<State> state) : state_(std::move(state)) {}

  Source source_in_table() const;

  std::shared_ptr<State> state_;
};

}  // namespace hindsight
