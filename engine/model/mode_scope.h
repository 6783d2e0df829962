#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <torch/nn/module.h>

namespace hindsight {

/// Switches a model to training or evaluation while it lives.
class ModeScope {
 public:
  ModeScope(torch::nn::Module& model, bool training)
      : model_(&model), was_training_(model.is_training()) {
    for (const auto& child : model.modules(/*include_self=*/false)) {
      child_modes_.emplace_back(child, child->is_training());
    }
    model.train(training);
  }
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;

  // Parents come before their children, so a part that the user froze ends up frozen again.
  ~ModeScope() {
    model_->train(was_training_);
    for (const auto& [child, training] : child_modes_) child->train(training);
  }

 private:
  torch::nn::Module* model_;
  bool was_training_;
  std::vector<std::pair<std::shared_ptr<torch::nn::Module>, bool>> child_modes_;
};

}  // namespace hindsight
