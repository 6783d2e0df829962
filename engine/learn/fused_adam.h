#pragma once

#include <torch/optim/adam.h>

namespace hindsight {

/// Adam that steps all the weights of a group in one kernel, where LibTorch's takes eight launches
/// for each weight. Its state is Adam's own, so a checkpoint of either resumes under the other.
class FusedAdam final : public torch::optim::Adam {
 public:
  using Adam::Adam;

  torch::Tensor step(LossClosure closure = nullptr) override;

 private:
  bool can_fuse() const;
  torch::optim::AdamParamState& state_of(const torch::Tensor& weight);
};

}  // namespace hindsight
