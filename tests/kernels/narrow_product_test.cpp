#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/precision_scope.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using NarrowProducts = KernelTest;

// What a factor becomes under bf16 on this processor, in float64.
at::Tensor as_factor(const at::Tensor& values) {
  const bool rounds = takes_effect(Precision::kBf16, at::kCPU);
  return (rounds ? values.to(at::kBFloat16) : values).to(at::kDouble);
}

// Only the forward pass lies in the scope, as in training.
Operation in_bf16(const Operation& operation) {
  return [operation](const Tensors& inputs) {
    const PrecisionScope scope(Precision::kBf16, at::kCPU);
    return operation(inputs);
  };
}

void expect_rounded_factors(int64_t rows, int64_t in, int64_t out) {
  SCOPED_TRACE(fmt::format("{} rows, {} to {} wide", rows, in, out));
  const Tensors inputs{at::randn({rows, in}), random_weight(out, in), at::randn({rows, 3}),
                       random_weight(out, 3)};
  Expected expected{.output = at::zeros({rows, out}, at::kDouble),
                    .upstream = at::randn({rows, out})};
  for (size_t x = 0; x < inputs.size(); x += 2) {
    expected.output += as_factor(inputs[x]).mm(as_factor(inputs[x + 1]).t());
    expected.gradients.push_back(as_factor(expected.upstream).mm(as_factor(inputs[x + 1])));
    expected.gradients.push_back(as_factor(expected.upstream).t().mm(as_factor(inputs[x])));
  }
  const auto two_terms = [](const Tensors& given) {
    return fused_linear({{given[0], given[1]}, {given[2], given[3]}});
  };
  expect_every_run(in_bf16(two_terms), inputs, expected);
}

TEST_F(NarrowProducts, RoundTheirFactorsAndNothingElseAtEverySize) {
  for (size_t r = 0; r < kRowCounts.size(); ++r) {
    for (size_t w = 0; w < kWidths.size(); ++w)
      expect_rounded_factors(kRowCounts.at(r), kWidths.at((w + r) % kWidths.size()), kWidths.at(w));
  }
  expect_rounded_factors(200, 1433, 16);
  expect_rounded_factors(5, 0, 7);
  expect_rounded_factors(5, 7, 0);
}

TEST_F(NarrowProducts, MoveAnMlpAndItsGradientsOnlyALittle) {
  Tensors inputs{at::randn({533, 47}), random_weight(64, 47), random_weight(19, 64)};
  for (at::Tensor& input : inputs) input.requires_grad_();
  const Operation mlp = [](const Tensors& given) {
    return fused_mlp(given[0], {.first_weight = given[1],
                                .norm = {.weight = at::ones({64}), .bias = at::zeros({64})},
                                .second_weight = given[2]});
  };
  const at::Tensor upstream = at::randn({533, 19});
  const auto results_of = [&](const Operation& operation) {
    const at::Tensor output = operation(inputs);
    Tensors results = torch::autograd::grad({output}, inputs, {upstream});
    results.push_back(output.detach());
    return results;
  };
  const Tensors exact = results_of(mlp);
  const Tensors narrow = results_of(in_bf16(mlp));
  for (size_t i = 0; i < exact.size(); ++i) {
    const auto error = ((narrow[i] - exact[i]).norm() / exact[i].norm()).item<double>();
    // A ReLU that opens in one and not in the other is most of a gradient's error.
    EXPECT_LT(error, 0.1) << i;
    EXPECT_EQ(error > 0, takes_effect(Precision::kBf16, at::kCPU)) << i;
  }
}

}  // namespace
}  // namespace hindsight::test
