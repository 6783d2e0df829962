#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/shared_products.h>

namespace hindsight {

bool SharedProducts::Entry::is_of(const at::Tensor& matrix) const {
  return storage.lock().get() == matrix.storage().unsafeGetStorageImpl() &&
         first == matrix.const_data_ptr() && matrix.sizes().equals(sizes);
}

at::Tensor SharedProducts::of(const at::Tensor& matrix, const at::Tensor& weight) {
  if (at::GradMode::is_enabled() || !weight.requires_grad() || weight.is_view()) return {};
  std::erase_if(entries_, [](const Entry& entry) { return entry.storage.expired(); });
  for (const Entry& entry : entries_) {
    if (!entry.weight.is_same(weight) || !entry.is_of(matrix)) continue;
    return entry.version == weight._version() ? entry.product : at::Tensor();
  }
  entries_.push_back({matrix.storage().getWeakStorageImpl(), matrix.const_data_ptr(),
                      matrix.sizes().vec(), weight, weight._version(),
                      fused_linear({{matrix, weight}})});
  return entries_.back().product;
}

}  // namespace hindsight
