#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/shared_products.h>
#include <hindsight/tests/kernels/fixtures.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using FusedLinear = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(FusedLinear);
using CpuFusedLinear = KernelTest;

struct LinearCase {
  int64_t rows;
  std::vector<int64_t> in_widths;
  int64_t out_width;
  bool bias;
  EndingKind ending;
};

// The inputs are each term's x and weight, then the bias and the residual where there are any.
void expect_linear(const LinearCase& shape) {
  SCOPED_TRACE(fmt::format("{} rows, {} terms, {} to {} wide, bias {}, {}", shape.rows,
                           shape.in_widths.size(), shape.in_widths[0], shape.out_width, shape.bias,
                           shape.ending.name()));
  Tensors inputs;
  for (const int64_t in : shape.in_widths) {
    inputs.push_back(at::randn({shape.rows, in}));
    inputs.push_back(random_weight(shape.out_width, in));
  }
  const size_t bias = inputs.size();
  if (shape.bias) inputs.push_back(at::randn({shape.out_width}));

  const auto fast = [&](const Tensors& given) {
    std::vector<LinearTerm> terms;
    for (size_t i = 0; i < bias; i += 2) terms.push_back({given[i], given[i + 1]});
    return fused_linear(terms, shape.bias ? given[bias] : at::Tensor(), shape.ending.of(given));
  };
  const auto plain = [&](const Tensors& given, PlainRelu& relu) {
    at::Tensor sum = shape.bias ? given[bias] : at::zeros({}, at::kDouble);
    for (size_t i = 0; i < bias; i += 2) sum = sum + given[i].mm(given[i + 1].t());
    return relu.end(sum, shape.ending.of(given));
  };
  expect_matches(fast, plain, shape.ending.with_residual(inputs, shape.rows, shape.out_width));
}

TEST_P(FusedLinear, MatchesPlainProductsAtEverySize) {
  int64_t turn = 0;
  for (size_t r = 0; r < kRowCounts.size(); ++r) {
    for (size_t w = 0; w < kWidths.size(); ++w, ++turn) {
      const int64_t in = kWidths.at((w + r) % kWidths.size());
      expect_linear(
          {kRowCounts.at(r), {in}, kWidths.at(w), turn % 8 < 5, EndingKind::number(turn)});
    }
  }
  for (int64_t kind = 0; kind < 8; ++kind) {
    expect_linear({125, {47, 1, 100}, 19, kind < 4, EndingKind::number(kind)});
  }
  const EndingKind both{.relu = true, .residual = true};
  expect_linear({200, {1433}, 16, true, both});  // Wide rows have shorter tiles.
  expect_linear({97, {16}, 600, true, both});
  expect_linear({5, {0}, 7, true, both});
  expect_linear({5, {7}, 0, true, both});
  for (const int threads : {1, 3}) {  // More tiles than lanes.
    set_thread_count(threads);
    expect_linear({3100, {7, 16}, 20, true, both});
  }
}

// Beside one dense term, if `mixed`, two terms are constants that `store` turns into Rows.
void expect_stored_terms(const std::function<Rows(const at::Tensor&)>& store, int64_t rows,
                         bool mixed, EndingKind ending) {
  SCOPED_TRACE(fmt::format("{} rows, mixed {}, {}", rows, mixed, ending.name()));
  const at::Tensor values = mostly_zeros(rows, 300);
  const at::Tensor flags = at::rand({rows, 7}).lt(0.1).to(at::kFloat);
  Tensors inputs{random_weight(47, 300), random_weight(47, 7), at::randn({47})};
  if (mixed) inputs.insert(inputs.end(), {at::randn({rows, 16}), random_weight(47, 16)});

  const auto fast = [&](const Tensors& given) {
    std::vector<LinearTerm> terms{{store(values), given[0]}, {store(flags), given[1]}};
    if (mixed) terms.push_back({given[3], given[4]});
    return fused_linear(terms, given[2], ending.of(given));
  };
  const auto plain = [&](const Tensors& given, PlainRelu& relu) {
    const at::Tensor sum = at::linear(values.to(at::kDouble), given[0], given[2]) +
                           at::linear(flags.to(at::kDouble), given[1]);
    return relu.end(mixed ? sum + at::linear(given[3], given[4]) : sum, ending.of(given));
  };
  expect_matches(fast, plain, ending.with_residual(inputs, rows, 47));
}

TEST_F(CpuFusedLinear, TakesSparseRowsAndRowsInATable) {
  for (int64_t kind = 0; kind < 8; ++kind) {
    const EndingKind ending = EndingKind::number(kind);
    expect_stored_terms(as_sparse_rows, kRowCounts.at(kind % 6), kind < 4, ending);
    const auto in_table = [&](const at::Tensor& x) { return as_table_rows(x, kind < 4 ? 1 : 2); };
    expect_stored_terms(in_table, kRowCounts.at(kind % 6), kind % 2 == 0, ending);
  }
  const Rows sparse = as_sparse_rows(mostly_zeros(5, 7));
  fused_linear({{sparse, random_weight(3, 7).requires_grad_()}}).sum().backward();
  EXPECT_NE(sparse.form().sparse_matrix(), nullptr);
}

TEST_F(CpuFusedLinear, APushBeforeTheBackwardPassChangesNoGradient) {
  for (const bool frozen : {false, true}) {
    SCOPED_TRACE(frozen ? "frozen weight" : "trained weight");
    const at::Tensor table = at::ones({6, 3});
    const at::Tensor weight = at::ones({2, 3}).set_requires_grad(!frozen);
    const at::Tensor bias = at::zeros({2}).requires_grad_();
    const at::Tensor out = fused_linear({{Rows::in_place(table, row_ids({1, 2})), weight}}, bias);
    table.fill_(9);
    ASSERT_NO_THROW(out.sum().backward());
    EXPECT_TRUE(bias.grad().equal(at::full({2}, 2.0)));
    EXPECT_TRUE(frozen || weight.grad().equal(at::full({2, 3}, 2.0)));
  }
}

TEST_F(CpuFusedLinear, BehavesAsAnyLibTorchOperation) {
  const at::Tensor x = at::tensor({-1.0F, 0.0F, 2.0F}).view({3, 1}).requires_grad_();
  const at::Tensor weight = at::ones({1, 1}).requires_grad_();
  const auto run = [&] { return fused_linear({{x, weight}, {x, weight}}, {}, Ending::relu(x)); };

  // One tensor in three places, a ReLU at exactly zero, an output that is changed in place, and a
  // graph that is used twice.
  const at::Tensor sum = run().mul_(-1).sum();
  sum.backward({}, /*retain_graph=*/true);
  sum.backward();
  EXPECT_TRUE(x.grad().flatten().equal(at::tensor({-2.0F, -2.0F, -6.0F})));
  EXPECT_EQ(weight.grad().item<float>(), -8);

  EXPECT_THAT([&] { torch::autograd::grad({run().sum()}, {x}, {}, true, /*create_graph=*/true); },
              Refuses("no second derivative"));
  const at::Tensor stale = run().sum();
  weight.detach().add_(1);
  EXPECT_THAT([&] { stale.backward(); }, Refuses<c10::Error>("modified by an inplace operation"));

  at_every_simd_level([&] {
    const at::Tensor diverged = fused_linear({{at::full({1, 1}, NAN), weight}}, {}, Ending::relu());
    EXPECT_TRUE(diverged.isnan().item<bool>());
  });
}

TEST(SharedProducts, LastAsLongAsTheirTable) {
  const at::Tensor weight = at::randn({2, 4}).requires_grad_();
  const at::NoGradGuard no_gradients;
  SharedProducts products;
  const at::Tensor lasting = at::randn({5, 4});
  const at::Tensor kept = products.of(lasting, weight);
  at::Tensor passing = at::randn({5, 4});
  const auto table = passing.storage().getWeakStorageImpl();
  const auto product = products.of(passing, weight).storage().getWeakStorageImpl();
  EXPECT_FALSE(product.expired());
  passing.reset();
  EXPECT_TRUE(table.expired());
  EXPECT_TRUE(products.of(lasting, weight).is_same(kept));
  EXPECT_TRUE(product.expired());
}

}  // namespace
}  // namespace hindsight::test
