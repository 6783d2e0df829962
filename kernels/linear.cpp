#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>

#include <hindsight/core/error.h>
#include <hindsight/kernels/cpu/aggregate.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/shared_products.h>

namespace hindsight {
namespace {

// A sparse product is an aggregation in which a row's neighbours are rows of the other factor.
at::Tensor sparse_times_dense(const Csr& sparse, const at::Tensor& dense) {
  at::Tensor out = at::empty({sparse.num_rows(), dense.size(1)}, at::kFloat);
  cpu::aggregate({.inner = cpu::edges_of(sparse, true, {matrix_of(dense)}), .out = matrix_of(out)});
  return out;
}

at::Tensor sparse_linear(const std::shared_ptr<const Csr>& x, const at::Tensor& weight) {
  return record_backward(sparse_times_dense(*x, transposed(weight)), {weight}, {},
                         [x](BackwardPass& pass) {
                           pass.set(0, transposed(sparse_times_dense(transpose(*x), pass.grad())));
                         });
}

// The inputs are each term's x and weight, the bias and the residual. The same terms are saved,
// and then the mask.
struct DenseLinearBackward {
  size_t terms;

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
                         pass.allocate(bias, {pass.grad().size(1)}));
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
  cpu::linear_forward(views, matrix_of(bias).data, prepared.view(), matrix_of(out));

  std::vector<at::Tensor> saved = inputs;
  for (size_t x = 0; x < saved.size(); x += 2) {
    if (!needs_gradient(saved[x + 1])) saved[x].reset();  // Only its weight's gradient reads an x.
  }
  saved.push_back(prepared.passed);
  inputs.insert(inputs.end(), {bias, prepared.residual});
  return record_backward(std::move(out), inputs, std::move(saved),
                         DenseLinearBackward{terms.size()});
}

}  // namespace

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
    operands.push_back(checked("fused_linear", "weight", given, {width, x.width()}));
    (x.form().sparse_matrix() ? sparse : dense).push_back({x, operands.back()});
    if (x.form().sparse_matrix() && given.is_cpu()) continue;
    operands.push_back(x.form().source().values);
    check_tensor("fused_linear", "x", operands.back(), {kAnySize, kAnySize});
  }
  if (device::applies("fused_linear", operands)) return device::linear(terms, shift, ending);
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
  const bool shares =
      x.shared_products() != nullptr && whole.defined() && weight.size(0) < x.width();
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

}  // namespace hindsight
