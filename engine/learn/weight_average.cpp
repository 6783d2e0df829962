#include <ATen/ops/_foreach_copy.h>
#include <ATen/ops/_foreach_lerp.h>

#include <hindsight/engine/learn/weight_average.h>

namespace hindsight {

WeightAverage::WeightAverage(const torch::nn::Module& model) {
  for (const torch::Tensor& weight : model.parameters()) {
    live_.push_back(weight.detach());
    means_.push_back(weight.detach().clone());
  }
}

void WeightAverage::add_step() {
  // The first step is copied, so that nothing of an earlier epoch is left, not even rounding.
  if (++steps_ == 1) {
    at::_foreach_copy_(means_, live_);
  } else {
    at::_foreach_lerp_(means_, live_, 9.0 / static_cast<double>(steps_ + 8));
  }
}

WeightAverage::Applied::Applied(WeightAverage* average) : average_(average) {
  if (average == nullptr) return;
  for (const torch::Tensor& weight : average->live_) trained_.push_back(weight.clone());
  at::_foreach_copy_(average->live_, average->means_);
}

WeightAverage::Applied::~Applied() {
  if (average_ != nullptr) at::_foreach_copy_(average_->live_, trained_);
}

}  // namespace hindsight
