#include <ATen/TensorOperators.h>
#include <ATen/autocast_mode.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>

#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/ending.h>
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

// Charges its time to the products, with the operations of `a * b`.
struct ProductTimer : PhaseTimer {
  ProductTimer(const at::Tensor& a, const at::Tensor& b) : PhaseTimer(Phase::kProducts) {
    add_products(0, 2 * static_cast<double>(a.numel()) * static_cast<double>(b.size(1)));
  }
};

// Narrow factors give a float32 product at once, so that no cast follows it.
at::Tensor product(const at::Tensor& a, const at::Tensor& b) {
  const ProductTimer timer(a, b);
  if (a.numel() == 0 || b.numel() == 0) return a.new_zeros({a.size(0), b.size(1)}, at::kFloat);
  return a.scalar_type() == at::kFloat ? at::mm(a, b) : at::mm(a, b, at::kFloat);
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
    const auto [grad, of_bias] =
        passed_gradients(pass.grad(), pass.saved(bias), type, pass.wanted(bias));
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
    pass.set(bias, of_bias);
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
      const ProductTimer timer(x, weight);
      sum.addmm_(x, weight);
    } else if (bias.defined()) {
      const ProductTimer timer(x, weight);
      sum = at::addmm(std::exchange(bias, {}), x, weight);
    } else {
      sum = product(x, weight);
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
    saved.push_back(end_into(out, out, {.bias = data_or_null(shift)}, ending, learns));
  }
  for (size_t x = 0; x < 2 * terms.size(); x += 2) {
    if (!needs_gradient(inputs[x + 1])) saved[x].reset();  // Only its weight's gradient reads an x.
  }
  return record_backward(std::move(out), inputs, std::move(saved), std::move(backward));
}

}  // namespace hindsight::device
