#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/table_products.h>

namespace hindsight {

bool TableProducts::Entry::is_of(const at::Tensor& table) const {
  return storage.lock().get() == table.storage().unsafeGetStorageImpl() &&
         first == table.const_data_ptr() && table.sizes().equals(sizes);
}

at::Tensor TableProducts::of(const at::Tensor& table, const at::Tensor& weight) {
  if (at::GradMode::is_enabled() || !weight.requires_grad() || weight.is_view()) return {};
  std::erase_if(entries_, [](const Entry& entry) { return entry.storage.expired(); });
  for (const Entry& entry : entries_) {
    if (!entry.weight.is_same(weight) || !entry.is_of(table)) continue;
    return entry.version == weight._version() ? entry.product : at::Tensor();
  }
  entries_.push_back({table.storage().getWeakStorageImpl(), table.const_data_ptr(),
                      table.sizes().vec(), weight, weight._version(),
                      fused_linear({{table, weight}})});
  return entries_.back().product;
}

}  // namespace hindsight
