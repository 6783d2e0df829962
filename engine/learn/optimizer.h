#pragma once

#include <memory>

#include <torch/nn/module.h>
#include <torch/optim/optimizer.h>

#include <hindsight/engine/train_options.h>
#include <hindsight/runtime/modules.h>

namespace hindsight {

/// Adam or SGD over the model's parameters, with a group for each weight decay.
std::unique_ptr<torch::optim::Optimizer> make_optimizer(const torch::nn::Module& model,
                                                        const TrainOptions& options);

}  // namespace hindsight
