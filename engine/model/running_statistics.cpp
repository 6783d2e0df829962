
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/runtime/modules.h>

namespace hindsight {

KeepRunningStatistics::KeepRunningStatistics(const torch::nn::Module& module) {
  for (const auto& buffer : module.named_buffers()) {
    const std::string& name = buffer.key();
    if (name.ends_with("running_mean") || name.ends_with("running_var") ||
        name.ends_with("num_batches_tracked")) {
      // Through variable_data, since autograd would refuse a backward pass after a visible write.
      live_and_kept_.emplace_back(buffer.value().variable_data(), buffer.value().clone());
    }
  }
}

KeepRunningStatistics::~KeepRunningStatistics() {
  for (const auto& [live, kept] : live_and_kept_) live.copy_(kept);
}

}  // namespace hindsight
