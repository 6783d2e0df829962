#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/ending.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>

namespace hindsight::device {
namespace {

// The three lie in the rows of one matrix.
NormFactors factors_in(const at::Tensor& matrix) {
  auto* first = matrix.data_ptr<float>();
  return {first, first + matrix.size(1), first + (2 * matrix.size(1))};
}

struct NormBackward {
  enum Input : uint8_t { kX, kWeight, kBias, kResidual };
  enum Saved : uint8_t { kSavedX, kPassed, kFactors };

  bool from_batch;

  void operator()(BackwardPass& pass) const {
    const PhaseTimer timer(Phase::kRowOperations);
    const at::Tensor& x = pass.saved(kSavedX);
    const NormInput input{
        {pass.grad().const_data_ptr<float>(), data_or_null<uint8_t>(pass.saved(kPassed))},
        x.const_data_ptr<float>(),
        factors_in(pass.saved(kFactors))};
    for (const Input each : {kWeight, kBias}) pass.set(each, x.new_empty({x.size(1)}));
    const StoreNormSums sums{pass.get(kBias).data_ptr<float>(),
                             pass.get(kWeight).data_ptr<float>()};
    const float share = from_batch ? 1 / static_cast<float>(x.size(0)) : 0;
    in_lanes(x.size(1), {input.gradient.grad, input.x}, [&](auto columns) {
      launch_column_sums(NormSums<columns>{input}, sums, x);
      if (!pass.wanted(kX)) return;
      pass.set(kX, x.new_empty(x.sizes()));
      launch(NormGradient<columns>{input, sums, share, pass.get(kX).data_ptr<float>(), x.size(1)},
             x.numel() / columns, x.device());
    });
    pass.set(kResidual, pass.grad());
  }
};

at::Tensor settled_factors(const at::Tensor& x, const BatchNormState& norm, bool from_batch) {
  const at::NoGradGuard no_gradients;
  const auto dense = [](const at::Tensor& vector) {
    return vector.defined() ? vector.contiguous() : vector;
  };
  at::Tensor factors = x.new_empty({3, x.size(1)});
  const at::Tensor weight = dense(norm.weight);
  const at::Tensor mean = dense(norm.running_mean);
  const at::Tensor variance = dense(norm.running_var);
  const SettleNorm settle{.factors = factors_in(factors),
                          .weight = weight.const_data_ptr<float>(),
                          .running_mean = data_or_null(mean),
                          .running_var = data_or_null(variance),
                          .rows = static_cast<double>(x.size(0)),
                          .momentum = norm.momentum,
                          .epsilon = norm.epsilon};
  if (!from_batch) {
    launch(settle, x.size(1), x.device());
    return factors;
  }
  const auto* values = x.const_data_ptr<float>();
  in_lanes(x.size(1), {values},
           [&](auto columns) { launch_column_sums(Moments<columns>{values}, settle, x); });
  if (!mean.is_same(norm.running_mean)) norm.running_mean.copy_(mean);
  if (!variance.is_same(norm.running_var)) norm.running_var.copy_(variance);
  return factors;
}

}  // namespace

at::Tensor batch_norm(const at::Tensor& x, const BatchNormState& norm, const Ending& ending) {
  const PhaseTimer timer(Phase::kRowOperations);
  const Ending valid = checked_ending("fused_batch_norm", ending, x.sizes());
  const bool from_batch = norm.training || !norm.running_mean.defined();
  const at::Tensor factors = settled_factors(x, norm, from_batch);
  const std::vector inputs{x, norm.weight, norm.bias.contiguous(), valid.residual};
  const NormFactors found = factors_in(factors);
  at::Tensor out = x.new_empty(x.sizes());
  const at::Tensor passed =
      end_into(out, x, {found.center, found.scale, inputs[2].const_data_ptr<float>()}, valid,
               needs_gradient(inputs));
  return record_backward(std::move(out), inputs, {x, passed, factors}, NormBackward{from_batch});
}

at::Tensor mlp(const at::Tensor& x, const MlpState& state, const Ending& ending) {
  const at::Tensor hidden = fused_linear({{x, state.first_weight}}, state.first_bias);
  return fused_linear({{batch_norm(hidden, state.norm, Ending::relu()), state.second_weight}},
                      state.second_bias, ending);
}

}  // namespace hindsight::device
