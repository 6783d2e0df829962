#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/autocast_mode.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/mm.h>

#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/device/sums.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/precision_scope.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight::device {
namespace {

at::ScalarType product_type(at::Device where) {
  return asks_for_bf16(where.type()) ? at::kBFloat16 : at::kFloat;
}

// Narrow factors give a float32 product at once, so that no cast follows it.
at::Tensor product(const at::Tensor& a, const at::Tensor& b) {
  if (a.numel() == 0 || b.numel() == 0) return a.new_zeros({a.size(0), b.size(1)}, at::kFloat);
  return a.scalar_type() == at::kFloat ? at::mm(a, b) : at::mm(a, b, at::kFloat);
}

// Writes the ending of `sum + bias` to `out`, and returns the ReLU's mask if that `learns`.
at::Tensor end_into(const at::Tensor& out, const at::Tensor& sum, const at::Tensor& bias,
                    const Ending& ending, bool learns) {
  const bool relu = ending.activation == Activation::kRelu;
  if (!relu && !bias.defined() && !ending.residual.defined() && out.is_same(sum)) return {};
  at::Tensor passed = relu && learns ? sum.new_empty(sum.sizes(), at::kByte) : at::Tensor();
  launch(
      EndSum{sum.const_data_ptr<float>(), data_or_null(bias), relu, data_or_null(ending.residual),
             data_or_null<uint8_t>(passed), out.data_ptr<float>(), sum.size(-1)},
      sum.numel(), sum.device());
  return passed;
}

at::Tensor passed_gradient(const at::Tensor& grad, const at::Tensor& passed, at::ScalarType type) {
  if (!passed.defined() && type == at::kFloat) return grad;
  at::Tensor out = grad.new_empty(grad.sizes(), type);
  launch(PassGradient{grad.const_data_ptr<float>(), data_or_null<uint8_t>(passed), out.data_ptr(),
                      type == at::kBFloat16},
         grad.numel(), grad.device());
  return out;
}

using SparseTerms = std::vector<std::shared_ptr<const SparseMatrix>>;

// The inputs are each term's x and weight, the bias and the residual. The same terms are saved in
// the products' type, and then the mask.
struct LinearBackward {
  SparseTerms sparse;  // Null for a dense term.
  at::ScalarType type;

  void operator()(BackwardPass& pass) const {
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
    const size_t bias = 2 * sparse.size();
    const at::Tensor grad = passed_gradient(pass.grad(), pass.saved(bias), type);
    for (size_t x = 0; x < bias; x += 2) {
      if (pass.wanted(x)) pass.set(x, product(grad, pass.saved(x + 1)));
      if (!pass.wanted(x + 1)) continue;
      if (const auto& rows = sparse[x / 2]) {
        const at::Tensor wide = grad.to(at::kFloat);
        pass.set(x + 1,
                 sum_groups(rows->by_column(), rows_at_ends(wide), {.weights = rows->values}).t());
      } else {
        pass.set(x + 1, product(grad.t(), pass.saved(x)));
      }
    }
    if (pass.wanted(bias)) pass.set(bias, grad.sum(0, /*keepdim=*/false, at::kFloat));
    pass.set(bias + 1, pass.grad());
  }
};

// The sum of the terms, of which `factors` has the two sides. A float32 product takes `bias` into
// its own kernel, and clears it.
at::Tensor sum_of_terms(const SparseTerms& sparse, const std::vector<at::Tensor>& factors,
                        at::Tensor& bias) {
  at::Tensor sum;
  for (size_t term = 0; term < sparse.size(); ++term) {
    const at::Tensor& x = factors[2 * term];
    const at::Tensor weight = factors[(2 * term) + 1].t();
    if (const auto& rows = sparse[term]) {
      const at::Tensor by_column = weight.contiguous();
      sum = sum_groups(rows->by_row, rows_at_ends(by_column),
                       {.weights = rows->values, .added = sum});
    } else if (x.scalar_type() != at::kFloat) {
      sum = sum.defined() ? sum.add_(product(x, weight)) : product(x, weight);
    } else if (sum.defined()) {
      sum.addmm_(x, weight);
    } else {
      sum = bias.defined() ? at::addmm(std::exchange(bias, {}), x, weight) : product(x, weight);
    }
  }
  return sum;
}

}  // namespace

at::Tensor linear(const std::vector<LinearTerm>& terms, const at::Tensor& bias,
                  const Ending& ending) {
  LinearBackward backward{.type = product_type(terms[0].weight.device())};
  std::vector<at::Tensor> inputs;
  for (const auto& [x, weight] : terms) {
    backward.sparse.push_back(x.form().device_matrix());
    inputs.insert(inputs.end(), {backward.sparse.back() ? at::Tensor() : x.tensor(), weight});
  }
  std::vector<at::Tensor> saved = inputs;
  inputs.insert(inputs.end(), {bias, ending.residual});
  const bool learns = needs_gradient(inputs);

  at::Tensor out;
  {
    const at::NoGradGuard no_gradients;
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
    for (size_t i = 0; i < saved.size(); ++i) {
      if (!backward.sparse[i / 2]) saved[i] = saved[i].to(backward.type);
    }
    at::Tensor shift = bias;
    out = sum_of_terms(backward.sparse, saved, shift);
    saved.push_back(end_into(out, out, shift, ending, learns));
  }
  for (size_t x = 0; x < 2 * terms.size(); x += 2) {
    if (!needs_gradient(inputs[x + 1])) saved[x].reset();  // Only its weight's gradient reads an x.
  }
  return record_backward(std::move(out), inputs, std::move(saved), std::move(backward));
}

at::Tensor ended(const at::Tensor& result, const Ending& ending) {
  const std::vector inputs{result, ending.residual};
  at::Tensor out = result.new_empty(result.sizes());
  const at::Tensor passed = end_into(out, result, {}, ending, needs_gradient(inputs));
  return record_backward(std::move(out), inputs, {passed}, [](BackwardPass& pass) {
    if (pass.wanted(0)) pass.set(0, passed_gradient(pass.grad(), pass.saved(0), at::kFloat));
    pass.set(1, pass.grad());
  });
}

at::Tensor batch_norm(const at::Tensor& x, const BatchNormState& norm, const Ending& ending) {
  const bool from_batch = norm.training || !norm.running_mean.defined();
  // LibTorch would make the running variance of a single row NaN. The zero keeps the gradients
  // defined.
  if (from_batch && x.size(0) <= 1)
    return hindsight::ended((x * norm.weight * 0) + norm.bias, ending);
  return hindsight::ended(
      at::batch_norm(x, norm.weight, norm.bias, norm.running_mean, norm.running_var, from_batch,
                     norm.momentum, norm.epsilon, at::globalContext().userEnabledCuDNN()),
      ending);
}

at::Tensor mlp(const at::Tensor& x, const MlpState& state, const Ending& ending) {
  const at::Tensor hidden = fused_linear({{x, state.first_weight}}, state.first_bias);
  return fused_linear({{batch_norm(hidden, state.norm, Ending::relu()), state.second_weight}},
                      state.second_bias, ending);
}

}  // namespace hindsight::device
