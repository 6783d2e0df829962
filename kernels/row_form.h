#pragma once

#include <cstdint>
#include <memory>

#include <hindsight/core/csr.h>
#include <hindsight/kernels/device/sparse_matrix.h>
#include <hindsight/kernels/random_bits.h>
#include <hindsight/kernels/rows.h>

namespace hindsight {

class PulledGradient;

/// Row `i` is row `ids[i]` of `values`, or row `i` if `ids` is null.
struct RowSource {
  at::Tensor values;
  const NodeId* ids = nullptr;
  at::Tensor extra;  ///< Only for rows from rows_of_two.
};

/// A RowSource with all that is still to be done to it. A sum of neighbours does that as it reads,
/// so that a halo is never copied.
struct StoredRows : RowSource {
  at::Tensor device_ids;  ///< On an accelerator, in place of `ids`.
  RowDropout dropout;
  std::shared_ptr<PulledGradient> gradient;  ///< Null unless the rows are pulled, and learn.

  /// What stands for the rows among an operation's inputs.
  const at::Tensor& tracked() const;
};

/// What Rows hold: a dense tensor, some rows of a larger matrix, or a sparse matrix. The first two
/// may still await their dropout. Asking for a tensor turns any of them into a plain dense one.
class RowForm {
 public:
  explicit RowForm(at::Tensor dense);
  /// A negative id stands for the row `~id` of `extra`. The caller has checked the ids.
  RowForm(const at::Tensor& whole, at::Tensor extra, Rows::Ids ids);
  explicit RowForm(Csr sparse);
  explicit RowForm(device::SparseMatrix sparse);
  /// The rows `ids`, which are int32, of a matrix on an accelerator.
  RowForm(at::Tensor whole, at::Tensor ids);

  int64_t size() const { return size_; }
  int64_t width() const { return width_; }
  at::Device device() const;

  const at::Tensor& tensor();
  RowSource source();
  StoredRows stored();
  /// Whether dropout can wait until the rows are read, and so spare a copy.
  bool defers_dropout() const { return !dropout_ && (whole_.defined() || gradient_); }
  Rows with_dropout(RowDropout dropout) const;
  /// The same constant rows, whose gradient goes to `gradient`.
  Rows with_gradient(std::shared_ptr<PulledGradient> gradient) const;
  /// The matrix while it is sparse, on the host or on an accelerator; otherwise null.
  std::shared_ptr<const Csr> sparse_matrix() const { return sparse_; }
  std::shared_ptr<const device::SparseMatrix> device_matrix() const { return device_sparse_; }
  bool is_sparse() const { return sparse_ || device_sparse_; }
  /// The larger matrix while the rows lie in one as they are, otherwise undefined.
  at::Tensor whole() const { return dropout_ || gradient_ ? at::Tensor() : whole_; }
  /// Rises with each change that is made to `tensor()` in place; -1 once that needs a gradient.
  int64_t changes() const;
  /// The rows with the same ids in another matrix.
  Rows same_rows_of(const at::Tensor& other, const at::Tensor& other_extra = {}) const;

 private:
  RowSource source_in_place() const;
  StoredRows unfinished() const;
  at::Tensor made_dense() const;

  int64_t size_;
  int64_t width_;
  at::Tensor dense_;
  at::Tensor whole_;
  at::Tensor extra_;
  int64_t whole_version_ = 0;
  Rows::Ids ids_;
  std::shared_ptr<const Csr> sparse_;
  std::shared_ptr<const device::SparseMatrix> device_sparse_;
  at::Tensor device_ids_;
  RowDropout dropout_;
  std::shared_ptr<PulledGradient> gradient_;
};

/// The rows `ids` of a matrix on an accelerator, without a copy. They are constants.
inline Rows rows_on_device(const at::Tensor& whole, const at::Tensor& ids) {
  return Rows(std::make_shared<RowForm>(whole, ids));
}

/// As Rows::in_place, in any order, where a negative id stands for the row `~id` of `extra`.
Rows rows_of_two(const at::Tensor& whole, const at::Tensor& extra, Rows::Ids ids);

/// Throws InputError unless `matrix` is well formed.
Rows sparse_rows(Csr matrix);

}  // namespace hindsight
