#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <hindsight/core/csr.h>
#include <hindsight/kernels/device/picked_rows.h>
#include <hindsight/kernels/device/sparse_matrix.h>
#include <hindsight/kernels/rows.h>

namespace hindsight {

/// Row `i` is row `ids[i]` of `values`, or row `i` if `ids` is null.
struct RowSource {
  at::Tensor values;
  const NodeId* ids = nullptr;
  at::Tensor extra;  ///< Only for rows from rows_of_two.
};

/// What Rows hold: a dense tensor, some rows of a larger matrix, or a sparse matrix. Asking for a
/// tensor turns the other two forms into the first.
class RowForm {
 public:
  explicit RowForm(at::Tensor dense);
  /// A negative id stands for the row `~id` of `extra`. The caller has checked the ids.
  RowForm(const at::Tensor& whole, at::Tensor extra, Rows::Ids ids);
  explicit RowForm(Csr sparse);
  explicit RowForm(device::SparseMatrix sparse);
  explicit RowForm(device::PickedRows picked);

  int64_t size() const { return size_; }
  int64_t width() const { return width_; }
  at::Device device() const;

  const at::Tensor& tensor();
  RowSource source();
  /// The matrix while it is sparse, on the host or on an accelerator; otherwise null.
  std::shared_ptr<const Csr> sparse_matrix() const { return sparse_; }
  std::shared_ptr<const device::SparseMatrix> device_matrix() const { return device_sparse_; }
  bool is_sparse() const { return sparse_ || device_sparse_; }
  /// Null unless the rows still lie in a larger matrix on an accelerator.
  const device::PickedRows* device_picked() const { return picked_ ? &*picked_ : nullptr; }
  /// The larger matrix while the rows lie in one on the host, otherwise undefined.
  at::Tensor whole() const { return whole_; }
  /// The rows with the same ids in another matrix.
  Rows same_rows_of(const at::Tensor& other, const at::Tensor& other_extra = {}) const;

 private:
  RowSource source_in_place() const;

  int64_t size_;
  int64_t width_;
  at::Tensor dense_;
  at::Tensor whole_;
  at::Tensor extra_;
  int64_t whole_version_ = 0;
  Rows::Ids ids_;
  std::shared_ptr<const Csr> sparse_;
  std::shared_ptr<const device::SparseMatrix> device_sparse_;
  std::optional<device::PickedRows> picked_;
};

/// How often a matrix has been changed, as far as LibTorch counts.
int64_t version_of(const at::Tensor& whole);
/// Throws InputError unless a matrix whose rows are read in place is still at `version`.
void require_unchanged(const at::Tensor& whole, int64_t version);

/// The rows `ids` of a matrix on an accelerator, without a copy. They are constants.
inline Rows rows_on_device(const at::Tensor& whole, const at::Tensor& ids) {
  return Rows(std::make_shared<RowForm>(device::PickedRows(whole, ids)));
}

/// As Rows::in_place, in any order, where a negative id stands for the row `~id` of `extra`.
Rows rows_of_two(const at::Tensor& whole, const at::Tensor& extra, Rows::Ids ids);

/// Throws InputError unless `matrix` is well formed.
Rows sparse_rows(Csr matrix);

}  // namespace hindsight
