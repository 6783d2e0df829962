#pragma once

#include <vector>

#include <ATen/core/Tensor.h>

namespace hindsight {

/// Products of whole matrices with weights, for a pass in which every row will be wanted and the
/// matrices do not change. Each row is then mapped once, and not once for each halo that it is in.
class SharedProducts {
 public:
  /// `matrix * weight^T`. Undefined unless `weight` is a parameter that has stayed the same, since
  /// any other could differ in every batch. A matrix that lasts for only one batch is not kept
  /// alive, and its product goes at the next call.
  at::Tensor of(const at::Tensor& matrix, const at::Tensor& weight);

 private:
  struct Entry {
    bool is_of(const at::Tensor& matrix) const;

    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    const void* first;
    std::vector<int64_t> sizes;
    at::Tensor weight;
    int64_t version;
    at::Tensor product;
  };
  std::vector<Entry> entries_;
};

}  // namespace hindsight
