#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/ending.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>

namespace hindsight::device {

at::Tensor end_into(const at::Tensor& out, const at::Tensor& sum, const ColumnMap& map,
                    const Ending& ending, bool learns) {
  const PhaseTimer timer(Phase::kRowOperations);
  const bool relu = ending.activation == Activation::kRelu;
  if (!relu && map.bias == nullptr && !ending.residual.defined() && out.is_same(sum)) return {};
  at::Tensor passed = relu && learns ? sum.new_empty(sum.sizes(), at::kByte) : at::Tensor();
  const SumEnding end{.sum = sum.const_data_ptr<float>(),
                      .center = map.center,
                      .scale = map.scale,
                      .bias = map.bias,
                      .relu = relu,
                      .residual = data_or_null(ending.residual),
                      .passed = data_or_null<uint8_t>(passed),
                      .out = out.data_ptr<float>(),
                      .width = sum.size(-1)};
  in_lanes(end.width, {end.sum, end.center, end.scale, end.bias, end.residual}, [&](auto columns) {
    launch(EndSum<columns>{end}, sum.numel() / columns, sum.device());
  });
  return passed;
}

SumGradients passed_gradients(const at::Tensor& grad, const at::Tensor& passed, at::ScalarType type,
                              bool with_bias) {
  const PhaseTimer timer(Phase::kRowOperations);
  const bool narrow = type == at::kBFloat16;
  const bool changes = passed.defined() || narrow;
  if (!changes && !with_bias) return {grad};
  SumGradients found{changes ? grad.new_empty(grad.sizes(), type) : grad,
                     with_bias ? grad.new_empty({grad.size(-1)}) : at::Tensor()};
  const PassedGradient gradient{grad.const_data_ptr<float>(), data_or_null<uint8_t>(passed)};
  float* wide = changes && !narrow ? found.of_sum.data_ptr<float>() : nullptr;
  auto* rounded = narrow ? static_cast<uint16_t*>(found.of_sum.data_ptr()) : nullptr;
  in_lanes(grad.size(-1), {gradient.grad}, [&](auto columns) {
    const PassGradient<columns> terms{gradient, wide, rounded};
    const TeamShape shape = column_teams(grad, columns);
    const at::Tensor chunks = sum_chunks(terms, shape, grad.device());
    if (with_bias) join_chunks(chunks, StoreTotals{found.of_bias.data_ptr<float>(), 1});
  });
  return found;
}

at::Tensor ended(const at::Tensor& result, const Ending& ending) {
  const std::vector inputs{result, ending.residual};
  at::Tensor out = result.new_empty(result.sizes());
  const at::Tensor passed = end_into(out, result, {}, ending, needs_gradient(inputs));
  return record_backward(std::move(out), inputs, {passed}, [](BackwardPass& pass) {
    if (pass.wanted(0))
      pass.set(0, passed_gradients(pass.grad(), pass.saved(0), at::kFloat, false).of_sum);
    pass.set(1, pass.grad());
  });
}

}  // namespace hindsight::device
