#include <ATen/ops/empty.h>

#include <hindsight/kernels/cpu/mlp.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/linear.h>

namespace hindsight {
namespace {

bool uses_batch_statistics(const BatchNormState& norm) {
  return norm.training || !norm.running_mean.defined();
}

void update_running_statistics(const BatchNormState& norm, const cpu::Moments& batch,
                               int64_t rows) {
  auto mean = norm.running_mean.accessor<float, 1>();
  auto variance = norm.running_var.accessor<float, 1>();
  const double unbias = static_cast<double>(rows) / static_cast<double>(rows - 1);
  for (int64_t c = 0; c < mean.size(0); ++c) {
    mean[c] += static_cast<float>(norm.momentum * (batch.mean[c] - mean[c]));
    variance[c] += static_cast<float>(norm.momentum * ((batch.variance[c] * unbias) - variance[c]));
  }
}

// Checks `norm` for inputs of `width` columns, and returns its tensors.
std::vector<at::Tensor> checked_norm(std::string_view operation, const BatchNormState& norm,
                                     int64_t width) {
  check_tensor(operation, "the norm's weight", norm.weight, {width});
  check_tensor(operation, "the norm's bias", norm.bias, {width});
  if (norm.running_mean.defined()) {
    check_tensor(operation, "running_mean", norm.running_mean, {width});
    check_tensor(operation, "running_var", norm.running_var, {width});
  }
  return {norm.weight, norm.bias, norm.running_mean, norm.running_var};
}

std::vector<float> floats_of(const at::Tensor& vector) {
  const at::Tensor dense = vector.contiguous();
  return {dense.const_data_ptr<float>(), dense.const_data_ptr<float>() + dense.numel()};
}

// Brings the running statistics up to date. `moments` are those of the batch's `rows`, where they
// are needed.
cpu::Normalization normalization_for(const BatchNormState& norm, int64_t rows,
                                     cpu::Moments moments) {
  if (!uses_batch_statistics(norm)) {
    moments = {floats_of(norm.running_mean), floats_of(norm.running_var)};
  } else if (norm.running_mean.defined() && rows > 1) {
    update_running_statistics(norm, moments, rows);
  }
  return {moments, floats_of(norm.weight).data(), floats_of(norm.bias).data(), norm.epsilon,
          uses_batch_statistics(norm)};
}

struct BatchNormBackward {
  enum Input : uint8_t { kX, kWeight, kBias, kResidual };
  enum Saved : uint8_t { kSavedX, kPassed };

  cpu::Normalization normalization;

  void operator()(BackwardPass& pass) const {
    const at::Tensor& x = pass.saved(kSavedX);
    cpu::batch_norm_backward(matrix_of(pass.grad()), bits_of(pass.saved(kPassed)), matrix_of(x),
                             normalization, pass.allocate(kX, x.sizes()),
                             pass.allocate(kWeight, {x.size(1)}),
                             pass.allocate(kBias, {x.size(1)}));
    pass.set(kResidual, pass.grad());
  }
};

struct MlpBackward {
  // The first three inputs are saved under the same numbers.
  enum Input : uint8_t { kX, kFirst, kSecond, kFirstBias, kSecondBias, kScale, kShift, kResidual };
  enum Saved : uint8_t { kHidden = kSecond + 1, kPassed };

  cpu::Normalization normalization;

  void operator()(BackwardPass& pass) const {
    const at::Tensor& hidden = pass.saved(kHidden);
    const at::Tensor grad_normalized = at::empty(hidden.sizes(), at::kFloat);
    const auto like_saved = [&](Input input) {
      return pass.allocate(input, pass.saved(input).sizes());
    };
    cpu::mlp_backward({.grad = matrix_of(pass.grad()),
                       .passed = bits_of(pass.saved(kPassed)),
                       .first = {.x = matrix_of(pass.saved(kX)),
                                 .weight = matrix_of(pass.saved(kFirst)),
                                 .grad_x = like_saved(kX),
                                 .grad_weight = like_saved(kFirst)},
                       .second = {.x = matrix_of(hidden),
                                  .weight = matrix_of(pass.saved(kSecond)),
                                  .grad_x = matrix_of(grad_normalized),
                                  .grad_weight = like_saved(kSecond)},
                       .grad_first_bias = pass.allocate(kFirstBias, {hidden.size(1)}),
                       .grad_second_bias = pass.allocate(kSecondBias, {pass.grad().size(1)}),
                       .grad_norm_weight = pass.allocate(kScale, {hidden.size(1)}),
                       .grad_norm_bias = pass.allocate(kShift, {hidden.size(1)})},
                      normalization);
    pass.set(kResidual, pass.grad());
  }
};

}  // namespace

at::Tensor fused_batch_norm(const Rows& x, const BatchNormState& norm, const Ending& ending) {
  constexpr std::string_view kName = "fused_batch_norm";
  const at::Tensor input = checked(kName, "x", x.tensor(), {kAnySize, kAnySize});
  std::vector<at::Tensor> operands = checked_norm(kName, norm, x.width());
  operands.insert(operands.end(), {input, ending.residual});
  if (device::applies(kName, operands)) return device::batch_norm(input, norm, ending);

  at::Tensor out = at::empty(input.sizes(), at::kFloat);
  const PreparedEnding prepared(kName, ending, out);
  const cpu::Normalization normalization = normalization_for(
      norm, x.size(),
      uses_batch_statistics(norm) ? cpu::batch_moments(matrix_of(input)) : cpu::Moments());
  cpu::batch_norm_forward(matrix_of(input), normalization, prepared.view(), matrix_of(out));
  return record_backward(std::move(out), {input, norm.weight, norm.bias, prepared.residual},
                         {input, prepared.passed}, BatchNormBackward{normalization});
}

at::Tensor fused_mlp(const Rows& x, const MlpState& mlp, const Ending& ending) {
  constexpr std::string_view kName = "fused_mlp";
  const at::Tensor input = checked(kName, "x", x.tensor(), {kAnySize, kAnySize});
  const at::Tensor first = checked(kName, "first_weight", mlp.first_weight, {kAnySize, x.width()});
  const at::Tensor second =
      checked(kName, "second_weight", mlp.second_weight, {kAnySize, first.size(0)});
  const at::Tensor first_bias =
      checked_optional(kName, "first_bias", mlp.first_bias, {first.size(0)});
  const at::Tensor second_bias =
      checked_optional(kName, "second_bias", mlp.second_bias, {second.size(0)});
  std::vector<at::Tensor> operands = checked_norm(kName, mlp.norm, first.size(0));
  operands.insert(operands.end(), {input, first, second, first_bias, second_bias, ending.residual});
  if (device::applies(kName, operands)) return device::mlp(input, mlp, ending);

  const at::Tensor hidden = at::empty({x.size(), first.size(0)}, at::kFloat);
  at::Tensor out = at::empty({x.size(), second.size(0)}, at::kFloat);
  const PreparedEnding prepared(kName, ending, out);

  cpu::Moments moments = cpu::mlp_forward_first({matrix_of(input), matrix_of(transposed(first))},
                                                matrix_of(first_bias).data, matrix_of(hidden));
  const cpu::Normalization normalization =
      normalization_for(mlp.norm, x.size(), std::move(moments));
  cpu::mlp_forward_second({matrix_of(hidden), matrix_of(transposed(second))}, normalization,
                          matrix_of(second_bias).data, prepared.view(), matrix_of(out));
  return record_backward(std::move(out),
                         {input, first, second, first_bias, second_bias, mlp.norm.weight,
                          mlp.norm.bias, prepared.residual},
                         {input, first, second, hidden, prepared.passed},
                         MlpBackward{normalization});
}

}  // namespace hindsight
