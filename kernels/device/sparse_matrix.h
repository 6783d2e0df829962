#pragma once

#include <array>
#include <memory>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/edge_view.h>

namespace hindsight::device {

/// The elements of a contiguous tensor; null if it is undefined.
template <typename T = float>
T* data_or_null(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<T>() : nullptr;
}

/// An EdgeView's arrays as tensors on some device.
struct EdgeGroups {
  at::Tensor offsets;   ///< int64
  at::Tensor ends;      ///< int32
  at::Tensor places;    ///< int64; undefined if each entry is in its own place.
  int64_t longest = 0;  ///< No group has more entries.
  /// The GPU back end's, for the matrix without and with its values.
  mutable std::array<std::shared_ptr<void>, 2> descriptors;

  int64_t groups() const { return offsets.size(0) - 1; }
  int64_t entries() const { return ends.size(0); }

  EdgeView view() const {
    return {groups(), offsets.const_data_ptr<EdgeId>(), ends.const_data_ptr<NodeId>(),
            data_or_null<EdgeId>(places)};
  }

  /// The `count` groups from `first` on. Their entries keep their numbers.
  EdgeGroups part(int64_t first, int64_t count) const {
    return {offsets.narrow(0, first, count + 1), ends, places, longest};
  }
};

/// A sparse matrix on some device. Its copies share their entries' places, and must keep them.
struct SparseMatrix {
  EdgeGroups by_row;
  int64_t num_columns = 0;
  at::Tensor values;      ///< Undefined if every entry is 1.
  at::Tensor known_rows;  ///< What `rows` gives, where the matrix's maker had it at hand.
  std::shared_ptr<EdgeGroups> sorted = std::make_shared<EdgeGroups>();  ///< For `by_column`.

  /// The row of each entry, as int32.
  at::Tensor rows() const;
  /// Sorted on first use, by one thread at a time. Within a column the entries keep their order.
  const EdgeGroups& by_column() const;
  at::Tensor dense() const;

  /// For moving it to another device.
  std::vector<at::Tensor*> tensors() { return {&by_row.offsets, &by_row.ends, &values}; }
};

/// The offsets of `count` groups, among entries whose `groups` do not fall.
at::Tensor offsets_of(const at::Tensor& groups, int64_t count);

/// For each group, its numerator or else 1, over the number of its entries. 1 if it has none.
at::Tensor divided_by_sizes(const EdgeGroups& edges, const at::Tensor& numerators = {});

}  // namespace hindsight::device
