#include <map>
#include <set>

#include <fmt/ranges.h>
#include <torch/optim/sgd.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/learn/fused_adam.h>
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

}  // namespace

std::unique_ptr<torch::optim::Optimizer> make_optimizer(const torch::nn::Module& model,
                                                        const TrainOptions& options) {
  using torch::optim::AdamOptions;
  using torch::optim::SGDOptions;
  if (options.optimizer == Optimizer::kAdam) {
    const AdamOptions settings(options.rate());
    return options.accelerator ? grouped_optimizer<FusedAdam>(model, options, settings)
                               : grouped_optimizer<torch::optim::Adam>(model, options, settings);
  }
  return grouped_optimizer<torch::optim::SGD>(
      model, options, SGDOptions(options.rate()).momentum(options.momentum));
}

}  // namespace hindsight
