#pragma once

#include <memory>

#include <torch/nn/module.h>
#include <torch/optim/adam.h>
#include <torch/optim/optimizer.h>

#include <hindsight/engine/train_options.h>

namespace hindsight {

/// Adam or SGD over the model's parameters, with a group for each weight decay.
std::unique_ptr<torch::optim::Optimizer> make_optimizer(const torch::nn::Module& model,
                                                        const TrainOptions& options);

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
