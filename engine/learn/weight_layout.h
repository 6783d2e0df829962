#pragma once

#include <vector>

#include <torch/nn/module.h>

#include <hindsight/engine/schema.h>

namespace hindsight {

/// While it lives, the weights that map sparse features on the CPU lie feature by feature, as
/// sparse products read them. Only Hindsight's own layers are changed, since a user's may take
/// views that need the usual layout.
class WeightsByFeature {
 public:
  WeightsByFeature(const torch::nn::Module& model, const Schema& graph);
  WeightsByFeature(const WeightsByFeature&) = delete;
  WeightsByFeature& operator=(const WeightsByFeature&) = delete;
  ~WeightsByFeature();

 private:
  std::vector<torch::Tensor> weights_;
};

}  // namespace hindsight
