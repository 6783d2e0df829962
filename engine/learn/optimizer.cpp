#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/full.h>
#include <ATen/ops/zeros_like.h>
#include <fmt/ranges.h>
#include <torch/optim/sgd.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/learn/optimizer.h>

namespace hindsight {
namespace {

std::map<double, std::vector<torch::Tensor>> parameters_by_decay(const torch::nn::Module& model,
                                                                 const TrainOptions& options) {
  const auto parameters = model.named_parameters();
  std::map<double, std::vector<torch::Tensor>> groups;
  std::set<std::string> matched;
  for (const auto& parameter : parameters) {
    double decay = options.weight_decay;
    // A name sorts after its prefixes, so the last match is the longest.
    for (const auto& [name, group_decay] : options.group_decay) {
      if (!(parameter.key() + ".").starts_with(name + ".")) continue;
      decay = group_decay;
      matched.insert(name);
    }
    groups[decay].push_back(parameter.value());
  }
  for (const auto& [name, decay] : options.group_decay) {
    if (matched.contains(name)) continue;
    throw InputError("group-decay: the model has no parameters under '{}'; it has {}", name,
                     fmt::join(parameters.keys(), ", "));
  }
  if (groups.empty()) throw InputError("the model has no parameters; register its modules");
  return groups;
}

template <typename Kind, typename Options>
std::unique_ptr<torch::optim::Optimizer> grouped_optimizer(const torch::nn::Module& model,
                                                           const TrainOptions& options,
                                                           Options settings) {
  std::vector<torch::optim::OptimizerParamGroup> groups;
  for (const auto& [decay, parameters] : parameters_by_decay(model, options)) {
    groups.emplace_back(parameters, std::make_unique<Options>(settings.weight_decay(decay)));
  }
  return std::make_unique<Kind>(groups, settings.weight_decay(0));
}

// See WeightsByFeature.
torch::Tensor as_it_lies(const torch::Tensor& tensor) {
  return tensor.dim() == 2 && !tensor.is_contiguous() ? tensor.t() : tensor;
}

struct AdamOperands {
  std::vector<torch::Tensor> weights;
  std::vector<torch::Tensor> gradients;
  std::vector<torch::Tensor> means;
  std::vector<torch::Tensor> mean_squares;
};

void step_together(const AdamOperands& all, int64_t step,
                   const torch::optim::AdamOptions& options) {
  // The kernel reads the count on the device. Filling it there spares an upload.
  const std::vector steps(all.weights.size(), at::full({}, step, all.weights.front().options()));
  const auto [beta1, beta2] = options.betas();
  at::_fused_adam_(all.weights, all.gradients, all.means, all.mean_squares, {}, steps, options.lr(),
                   beta1, beta2, options.weight_decay(), options.eps(), /*amsgrad=*/false,
                   /*maximize=*/false);
}

}  // namespace

std::unique_ptr<torch::optim::Optimizer> make_optimizer(const torch::nn::Module& model,
                                                        const TrainOptions& options) {
  using torch::optim::AdamOptions;
  using torch::optim::SGDOptions;
  if (options.optimizer == Optimizer::kAdam)
    return grouped_optimizer<FusedAdam>(model, options, AdamOptions(options.rate()));
  return grouped_optimizer<torch::optim::SGD>(
      model, options, SGDOptions(options.rate()).momentum(options.momentum));
}

// The kernel walks the memory of all its operands alike, and a user's weights may have any form.
bool FusedAdam::can_fuse() const {
  const auto plain = [](const torch::Tensor& tensor) {
    return tensor.layout() == at::kStrided && tensor.scalar_type() == at::kFloat &&
           as_it_lies(tensor).is_contiguous();
  };
  return std::ranges::all_of(param_groups(), [&](const torch::optim::OptimizerParamGroup& group) {
    return !dynamic_cast<const torch::optim::AdamOptions&>(group.options()).amsgrad() &&
           std::ranges::all_of(group.params(), [&](const torch::Tensor& weight) {
             return !weight.grad().defined() ||
                    (plain(weight) && plain(weight.grad()) &&
                     weight.is_contiguous() == weight.grad().is_contiguous());
           });
  });
}

torch::optim::AdamParamState& FusedAdam::state_of(const torch::Tensor& weight) {
  auto& kept = state()[weight.unsafeGetTensorImpl()];
  if (!kept) {
    auto fresh = std::make_unique<torch::optim::AdamParamState>();
    fresh->exp_avg(at::zeros_like(weight));
    fresh->exp_avg_sq(at::zeros_like(weight));
    kept = std::move(fresh);
  }
  return dynamic_cast<torch::optim::AdamParamState&>(*kept);
}

torch::Tensor FusedAdam::step(LossClosure closure) {
  if (closure || !can_fuse()) return Adam::step(std::move(closure));
  const at::NoGradGuard no_gradients;
  for (const torch::optim::OptimizerParamGroup& group : param_groups()) {
    // A weight that has gone without a gradient is some steps behind the others.
    std::map<int64_t, AdamOperands> by_step;
    for (const torch::Tensor& weight : group.params()) {
      if (!weight.grad().defined()) continue;
      torch::optim::AdamParamState& state = state_of(weight);
      state.step(state.step() + 1);
      AdamOperands& operands = by_step[state.step()];
      operands.weights.push_back(as_it_lies(weight));
      operands.gradients.push_back(as_it_lies(weight.grad()));
      operands.means.push_back(as_it_lies(state.exp_avg()));
      operands.mean_squares.push_back(as_it_lies(state.exp_avg_sq()));
    }
    for (const auto& [step, operands] : by_step)
      step_together(operands, step,
                    dynamic_cast<const torch::optim::AdamOptions&>(group.options()));
  }
  return {};
}

}  // namespace hindsight
