// The fused row operations beside the plain ones, each forward and then backward.

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/autograd.h>

#include <hindsight/bench/kernels/suite.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/noise.h>

namespace hindsight::bench {
namespace {

constexpr double kDropout = 0.5;
constexpr double kNoise = 0.1;

using RowOperation = at::Tensor (*)(const at::Tensor& x, const MlpState& weights);

struct RowOperationPair {
  const char* name;
  RowOperation fused;
  RowOperation plain;
};

at::Tensor plain_batch_norm(const at::Tensor& x, const BatchNormState& norm) {
  return at::batch_norm(x, norm.weight, norm.bias, {}, {}, /*training=*/true, norm.momentum,
                        norm.epsilon, /*cudnn_enabled=*/false);
}

std::vector<RowOperationPair> row_operation_pairs() {
  return {{.name = "linear_relu",
           .fused =
               [](const at::Tensor& x, const MlpState& w) {
                 return fused_linear({{x, w.first_weight}}, w.first_bias, Ending::relu());
               },
           .plain =
               [](const at::Tensor& x, const MlpState& w) {
                 return at::linear(x, w.first_weight, w.first_bias).relu_();
               }},
          {.name = "batch_norm_relu",
           .fused = [](const at::Tensor& x,
                       const MlpState& w) { return fused_batch_norm(x, w.norm, Ending::relu()); },
           .plain = [](const at::Tensor& x,
                       const MlpState& w) { return plain_batch_norm(x, w.norm).relu_(); }},
          {.name = "mlp_residual",
           .fused = [](const at::Tensor& x,
                       const MlpState& w) { return fused_mlp(x, w, Ending::relu(/*residual=*/x)); },
           .plain =
               [](const at::Tensor& x, const MlpState& w) {
                 const at::Tensor hidden =
                     plain_batch_norm(at::linear(x, w.first_weight, w.first_bias), w.norm).relu_();
                 return at::linear(hidden, w.second_weight, w.second_bias).relu_() + x;
               }},
          {.name = "dropout",
           .fused = [](const at::Tensor& x,
                       const MlpState&) { return dropout(x, kDropout, RandomKey()).tensor(); },
           .plain = [](const at::Tensor& x,
                       const MlpState&) { return at::dropout(x, kDropout, /*train=*/true); }},
          {.name = "noise",
           .fused = [](const at::Tensor& x,
                       const MlpState&) { return add_noise(x, kNoise, RandomKey()); },
           .plain = [](const at::Tensor& x,
                       const MlpState&) { return at::randn_like(x).mul_(kNoise).add_(x); }}};
}

Timed forward_and_backward(RowOperation operation, int64_t rows, int64_t width) {
  std::vector<at::Tensor> leaves;
  const auto leaf = [&](at::IntArrayRef shape) {
    return leaves.emplace_back(at::randn(shape).requires_grad_());
  };
  const at::Tensor x = leaf({rows, width});
  const BatchNormState norm{.weight = leaf({width}), .bias = leaf({width})};
  const MlpState weights{.first_weight = leaf({width, width}),
                         .first_bias = leaf({width}),
                         .norm = norm,
                         .second_weight = leaf({width, width}),
                         .second_bias = leaf({width})};
  const at::Tensor gradient = at::randn({rows, width});
  return {.step =
              [=] {
                torch::autograd::grad({operation(x, weights)}, leaves, {gradient},
                                      /*retain_graph=*/false, /*create_graph=*/false,
                                      /*allow_unused=*/true);
              },
          .unit = "rows",
          .amount = static_cast<double>(rows)};
}

}  // namespace

void add_row_operations(Suite& suite) {
  const int64_t rows = suite.workloads().shrunk(30'000);  // About a CLUSTER batch.
  for (const RowOperationPair& pair : row_operation_pairs()) {
    for (const int64_t width : {128, 100, 47}) {
      const std::string name = fmt::format("rows/{}/{}", pair.name, width);
      suite.add(name + "/hindsight", [=] { return forward_and_backward(pair.fused, rows, width); });
      suite.add(name + "/libtorch", [=] { return forward_and_backward(pair.plain, rows, width); });
    }
  }
}

}  // namespace hindsight::bench
