#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>

#include <hindsight/core/error.h>
#include <hindsight/kernels/cpu/aggregate.h>
#include <hindsight/kernels/cpu/batch_norm.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/precision_scope.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/shared_products.h>

namespace hindsight {
namespace {

cpu::Factors asked_factors() {
  const bool narrow = asks_for_bf16(at::kCPU) && takes_effect(Precision::kBf16, at::kCPU);
  return narrow ? cpu::Factors::kBf16 : cpu::Factors::kFloat;
}

// A sparse product is an aggregation in which a row's neighbours are rows of the other factor.
at::Tensor sparse_times_dense(const Csr& sparse, const at::Tensor& dense) {
  at::Tensor out = at::empty({sparse.num_rows(), dense.size(1)}, at::kFloat);
  cpu::aggregate({.inner = cpu::edges_of(sparse, true, {matrix_of(dense)}), .out = matrix_of(out)});
  return out;
}

// It reads a row of weights for each feature, so a weight that lies that way is never transposed.
at::Tensor sparse_linear(const std::shared_ptr<const Csr>& x, const at::Tensor& weight) {
  const at::Tensor by_feature = weight.detach().t();
  const bool as_it_lies = by_feature.is_contiguous();
  return record_backward(
      sparse_times_dense(*x, as_it_lies ? by_feature : transposed(weight.contiguous())), {weight},
      {}, [x, as_it_lies](BackwardPass& pass) {
        const at::Tensor grad = sparse_times_dense(transpose(*x), pass.grad());
        pass.set(0, as_it_lies ? grad.t() : transposed(grad));
      });
}

// The inputs are each term's x and weight, the bias and the residual. The same terms are saved,
// and then the mask.
struct DenseLinearBackward {
  size_t terms;
  cpu::Factors factors;

  void operator()(BackwardPass& pass) const {
    std::vector<cpu::LinearGradient> inputs;
    for (size_t x = 0; x < 2 * terms; x += 2) {
      inputs.push_back(
          {.x = matrix_of(pass.saved(x)),
           .weight = matrix_of(pass.saved(x + 1)),
           .grad_x = pass.allocate(x, {pass.grad().size(0), pass.saved(x + 1).size(1)}),
           .grad_weight = pass.allocate(x + 1, pass.saved(x + 1).sizes())});
    }
    const size_t bias = 2 * terms;
    const size_t residual = bias + 1;
    cpu::linear_backward(matrix_of(pass.grad()), bits_of(pass.saved(2 * terms)), inputs,
                         pass.allocate(bias, {pass.grad().size(1)}), factors);
    pass.set(residual, pass.grad());
  }
};

at::Tensor dense_linear(const std::vector<LinearTerm>& terms, const at::Tensor& bias,
                        const Ending& ending) {
  std::vector<at::Tensor> inputs;
  std::vector<at::Tensor> transposes;
  std::vector<cpu::LinearInput> views;
  // Rows that the backward pass will read must leave their matrix, which may change.
  for (const auto& [x, weight] : terms) {
    if (needs_gradient(weight)) x.tensor();
  }
  for (const auto& [x, weight] : terms) {
    const RowSource source = x.form().source();
    inputs.push_back(source.values);
    views.push_back({matrix_of(source.values),
                     matrix_of(transposes.emplace_back(transposed(weight))), source.ids,
                     matrix_of(source.extra).data});
    inputs.push_back(weight);
  }
  at::Tensor out = at::empty({terms[0].x.size(), terms[0].weight.size(0)}, at::kFloat);
  const PreparedEnding prepared("fused_linear", ending, out);
  const cpu::Factors factors = asked_factors();
  cpu::linear_forward(views, matrix_of(bias).data, prepared.view(), matrix_of(out), factors);

  std::vector<at::Tensor> saved = inputs;
  for (size_t x = 0; x < saved.size(); x += 2) {
    if (!needs_gradient(saved[x + 1])) saved[x].reset();  // Only its weight's gradient reads an x.
  }
  saved.push_back(prepared.passed);
  inputs.insert(inputs.end(), {bias, prepared.residual});
  return record_backward(std::move(out), inputs, std::move(saved),
                         DenseLinearBackward{terms.size(), factors});
}

}  // namespace

at::Tensor ended(const at::Tensor& result, const Ending& ending) {
  const Ending valid = checked_ending("an Ending", ending, result.sizes());
  const bool relu = valid.activation == Activation::kRelu;
  if (!valid.residual.defined()) return relu ? result.relu() : result;
  if (relu && device::applies("an Ending", {result, valid.residual}))
    return device::ended(checked("an Ending", "the result", widened(result), result.sizes()),
                         valid);
  return (relu ? result.relu() : result).add(valid.residual);
}

at::Tensor fused_linear(const std::vector<LinearTerm>& terms, const at::Tensor& bias,
                        const Ending& ending) {
  if (terms.empty()) throw InputError("fused_linear: needs at least one term");
  check_tensor("fused_linear", "weight", terms[0].weight, {kAnySize, kAnySize});
  const int64_t rows = terms[0].x.size();
  const int64_t width = terms[0].weight.size(0);
  const at::Tensor shift = checked_optional("fused_linear", "bias", bias, {width});

  std::vector<LinearTerm> dense;
  std::vector<LinearTerm> sparse;
  std::vector<at::Tensor> operands{terms[0].weight, shift, ending.residual};
  for (const auto& [x, given] : terms) {
    if (x.size() != rows) {
      throw InputError("fused_linear: one term has {} rows and another {}", rows, x.size());
    }
    check_tensor("fused_linear", "weight", given, {width, x.width()});
    const bool sparse_on_host = x.form().sparse_matrix() && given.is_cpu();
    operands.push_back(sparse_on_host ? given : given.contiguous());
    (x.form().sparse_matrix() ? sparse : dense).push_back({x, operands.back()});
    if (sparse_on_host) continue;
    if (const auto matrix = x.form().device_matrix()) {
      operands.push_back(matrix->by_row.ends);
      continue;
    }
    operands.push_back(x.form().source().values);
    check_tensor("fused_linear", "x", operands.back(), {kAnySize, kAnySize});
  }
  if (device::applies("fused_linear", operands)) {
    return device::linear(dense, shift, checked_ending("fused_linear", ending, {rows, width}));
  }
  if (sparse.empty()) return dense_linear(dense, shift, ending);

  at::Tensor sum = dense.empty() ? at::Tensor() : dense_linear(dense, {}, {});
  for (const auto& [x, weight] : sparse) {
    const at::Tensor term = sparse_linear(x.form().sparse_matrix(), weight);
    sum = sum.defined() ? sum + term : term;
  }
  return ended(shift.defined() ? sum.add_(shift) : sum, ending);
}

Embeddings map_linear(const Embeddings& x, const at::Tensor& weight) {
  check_tensor("map_linear", "weight", weight, {kAnySize, x.width()});
  // Own rows may lie in a matrix that the layer is overwriting, but the halo's is settled.
  const at::Tensor whole = x.halo_rows().form().whole();
  const bool shares = x.shared_products() != nullptr && whole.defined() && whole.is_cpu() &&
                      weight.size(0) < x.width();
  const at::Tensor product = shares ? x.shared_products()->of(whole, weight) : at::Tensor();
  return x.map([&](const Rows& rows) -> Rows {
    if (!product.defined() || !rows.form().whole().defined() ||
        !rows.form().whole().is_set_to(whole))
      return fused_linear({{rows, weight}});
    const at::Tensor extra = rows.form().source().extra;
    return rows.form().same_rows_of(
        product, extra.defined() ? fused_linear({{extra, weight}}) : at::Tensor());
  });
}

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
  cpu::Factors factors;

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
                      normalization, factors);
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

  const cpu::Factors factors = asked_factors();
  cpu::Moments moments =
      cpu::mlp_forward_first({matrix_of(input), matrix_of(transposed(first))},
                             matrix_of(first_bias).data, matrix_of(hidden), factors);
  const cpu::Normalization normalization =
      normalization_for(mlp.norm, x.size(), std::move(moments));
  cpu::mlp_forward_second({matrix_of(hidden), matrix_of(transposed(second))}, normalization,
                          matrix_of(second_bias).data, prepared.view(), matrix_of(out), factors);
  return record_backward(std::move(out),
                         {input, first, second, first_bias, second_bias, mlp.norm.weight,
                          mlp.norm.bias, prepared.residual},
                         {input, first, second, hidden, prepared.passed},
                         MlpBackward{normalization, factors});
}

}  // namespace hindsight
