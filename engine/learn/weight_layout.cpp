#include <hindsight/engine/learn/weight_layout.h>

namespace hindsight {

WeightsByFeature::WeightsByFeature(const torch::nn::Module& model, const Schema& graph) {
  if (!graph.sparse_batches()) return;
  for (const auto& layer : model.modules(/*include_self=*/false)) {
    if (!layer->name().starts_with("hindsight::")) continue;
    for (const torch::Tensor& weight : layer->parameters(/*recurse=*/false)) {
      if (!weight.is_cpu() || weight.dim() != 2 || weight.size(1) != graph.feature_width) continue;
      weights_.push_back(weight);
      weight.set_data(weight.detach().t().contiguous().t());
    }
  }
}

WeightsByFeature::~WeightsByFeature() {
  for (const torch::Tensor& weight : weights_) {
    weight.set_data(weight.detach().contiguous());
    weight.mutable_grad().reset();
  }
}

}  // namespace hindsight
