#include <algorithm>

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/rows.h>
#include <hindsight/models/lipschitz.h>

namespace hindsight {

bool LipschitzPenalty::applies(const ScalableGNN& model, int layer) const {
  return weight != 0 && model.is_training() && layer > 0 && layer + 1 < model.num_layers();
}

void LipschitzPenalty::add(
    const ScalableGNN& model, LayerState& state, const torch::Tensor& input,
    const torch::Tensor& output,
    const std::function<torch::Tensor(const torch::Tensor&)>& function) const {
  if (weight == 0 || !model.is_training()) return;
  const KeepRunningStatistics unchanged(model);
  const torch::Tensor shaken = function(add_noise(input, noise, state.next_key()));
  state.add_loss(row_distances(output, shaken).mean() *
                 (weight / std::max(model.num_layers() - 1, 1)));
}

}  // namespace hindsight
