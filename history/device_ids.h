#pragma once

#include <memory>
#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/history/row_store.h>
#include <hindsight/kernels/rows.h>
#include <hindsight/runtime/uploader.h>

namespace hindsight {

/// Uploads the ids that histories on an accelerator push and pull by. All layers of a step use the
/// same ones, so the latest of each kind are kept, and travel once.
class DeviceIds {
 public:
  explicit DeviceIds(std::shared_ptr<Uploader> uploader) : uploader_(std::move(uploader)) {}

  const std::shared_ptr<Uploader>& uploader() const { return uploader_; }
  Accelerator& accelerator() const { return uploader_->accelerator(); }

  at::Tensor pulled(const Rows::Ids& ids);

  /// The rows of the batch in its first row, and those of the store in its second.
  at::Tensor pushed(std::span<const RowBlock> blocks);

 private:
  std::shared_ptr<Uploader> uploader_;
  Rows::Ids pulled_ids_;
  at::Tensor pulled_;
  std::vector<RowBlock> pushed_blocks_;
  at::Tensor pushed_;
};

}  // namespace hindsight
