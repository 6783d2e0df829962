#pragma once

#include <utility>
#include <vector>

#include <torch/nn/module.h>

namespace hindsight {

/// At its end, puts back the running statistics that the batch norms in a module had at its start.
/// For forward passes in training mode that are not training steps of their own.
class KeepRunningStatistics {
 public:
  explicit KeepRunningStatistics(const torch::nn::Module& module);
  KeepRunningStatistics(const KeepRunningStatistics&) = delete;
  KeepRunningStatistics& operator=(const KeepRunningStatistics&) = delete;
  ~KeepRunningStatistics();

 private:
  std::vector<std::pair<torch::Tensor, torch::Tensor>> live_and_kept_;
};

}  // namespace hindsight
