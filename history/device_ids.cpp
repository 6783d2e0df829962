#include <algorithm>
#include <numeric>

#include <hindsight/history/device_ids.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {

at::Tensor DeviceIds::pulled(const Rows::Ids& ids) {
  if (!pulled_ids_ || *ids != *pulled_ids_) {
    pulled_ = device::uploaded(device::tensor_of(ids), uploader_);
    pulled_ids_ = ids;
  }
  return pulled_;
}

at::Tensor DeviceIds::pushed(std::span<const RowBlock> blocks) {
  if (pushed_.defined() && std::ranges::equal(blocks, pushed_blocks_)) return pushed_;
  const auto ids = std::make_shared<std::vector<NodeId>>();
  for (const auto first_row : {&RowBlock::batch_row, &RowBlock::store_row}) {
    for (const RowBlock& block : blocks) {
      ids->resize(ids->size() + block.count);
      std::iota(ids->end() - block.count, ids->end(), static_cast<NodeId>(block.*first_row));
    }
  }
  pushed_ = device::uploaded(device::tensor_of(ids), uploader_).view({2, std::ssize(*ids) / 2});
  pushed_blocks_.assign(blocks.begin(), blocks.end());
  return pushed_;
}

}  // namespace hindsight
