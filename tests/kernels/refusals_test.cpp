#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/rows.h>
#include <hindsight/tests/kernels/fixtures.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

template <typename... Words>
void expect_refusal(const std::function<void()>& call, const Words&... words) {
  const std::vector<std::string> wanted{words...};
  for (const std::string& word : wanted) EXPECT_THAT(call, Refuses(word));
}

TEST(Refusals, NameTheOperationTheRuleAndWhatCame) {
  const at::Tensor x = at::ones({4, 3});
  const at::Tensor weight = at::ones({2, 3});
  const at::Tensor three = at::ones({3});
  const Subgraph graph = FirstNodes(random_graph(0, {.nodes = 4}), 4).subgraph;
  const BatchNormState norm{.weight = three, .bias = three};
  const MlpState mlp{.first_weight = at::eye(3), .norm = norm, .second_weight = weight};
  const RandomKey key;

  for (const auto& [tensor, name] : {std::pair{x.to(at::kDouble), "Double"},
                                     {x.to(at::kLong), "Long"},
                                     {x.to(at::kMeta), "on meta"},
                                     {x.to_sparse(), "dense"}}) {
    SCOPED_TRACE(name);
    const at::Tensor bad = tensor;
    expect_refusal([&] { aggregate(Embeddings(bad), graph); }, "aggregate", name);
    expect_refusal([&] { fused_linear({{bad, weight}}); }, "fused_linear", name);
    expect_refusal([&] { fused_batch_norm(bad, norm); }, "fused_batch_norm", name);
    expect_refusal([&] { fused_mlp(bad, mlp); }, "fused_mlp", name);
    expect_refusal([&] { row_distances(x, bad); }, "row_distances", name);
    expect_refusal([&] { dropout(bad, 0.5, key); }, "dropout", name);
    expect_refusal([&] { add_noise(bad, 1, key); }, "add_noise", name);
    expect_refusal([&] { Rows::in_place(bad, row_ids({0})); }, "in_place", name);
  }

  expect_refusal([&] { return Rows(three); }, "a row per node", "[3]");
  expect_refusal([&] { return Rows(at::Tensor()); }, "undefined");
  expect_refusal([&] { return Embeddings(x, x.t()); }, "3 wide", "4 wide");
  for (const Rows::Ids& ids : {row_ids({-1}), row_ids({4}), row_ids({2, 1}), row_ids({1, 1})}) {
    expect_refusal([&] { Rows::in_place(x, ids); }, "ids must rise within 0 to 3");
  }

  expect_refusal([&] { aggregate(Embeddings(weight), graph); }, "4 own and 0 halo", "2 and 0");
  expect_refusal([&] { aggregate({x, weight}, graph); }, "4 own and 0 halo", "4 and 2");
  expect_refusal([&] { aggregate(Embeddings(x), graph, {.self_weight = three}); }, "self_weight");

  expect_refusal([&] { aggregate(Embeddings(x), graph, {Reduce::kMax, true}); }, "no weights");

  expect_refusal([&] { fused_linear({}); }, "at least one term");
  expect_refusal([&] { fused_linear({{x, at::Tensor()}}); }, "weight", "undefined");
  expect_refusal([&] { fused_linear({{x, weight.t()}}); }, "[3, 3]", "[3, 2]");
  expect_refusal([&] { fused_linear({{x, weight}, {x, x}}); }, "[2, 3]", "[4, 3]");
  expect_refusal([&] { fused_linear({{x, weight}, {weight, weight}}); }, "4 rows and another 2");
  expect_refusal([&] { fused_linear({{x, weight}}, three); }, "bias", "[2]", "[3]");
  for (const Rows& rows : {Rows(x), as_sparse_rows(x)}) {
    expect_refusal([&] { fused_linear({{rows, weight}}, {}, {.residual = x}); }, "residual");
  }

  expect_refusal([&] { fused_batch_norm(x.t(), norm); }, "the norm's weight", "[4]", "[3]");
  expect_refusal([&] { fused_batch_norm(x, {.weight = three}); }, "the norm's bias", "undefined");
  expect_refusal([&] { fused_batch_norm(x, {three, three, three}); }, "running_var", "undefined");
  expect_refusal([&] { fused_mlp(x.t(), mlp); }, "first_weight", "[any, 4]");
  expect_refusal([&] { fused_mlp(x, {weight, {}, norm, weight}); }, "second_weight", "[any, 2]");
  expect_refusal([&] { fused_mlp(x, {x, three, norm, x.t()}); }, "first_bias", "[4]");
  expect_refusal([&] { fused_mlp(x, mlp, Ending::relu(x)); }, "residual", "[4, 2]");

  expect_refusal([&] { row_distances(x, weight); }, "[4, 3]", "[2, 3]");
  for (const double bad : {-0.1, 1.5, double{NAN}}) {
    expect_refusal([&] { dropout(x, bad, key); }, "from 0 to 1", fmt::format("got {}", bad));
  }
  for (const double bad : {-0.1, double{INFINITY}, double{NAN}}) {
    expect_refusal([&] { add_noise(x, bad, key); }, "deviation", fmt::format("got {}", bad));
  }
  expect_refusal([] { set_simd_level("MMX"); }, "'MMX'", simd_levels().front());
}

TEST(Refusals, CoverASparseMatrixThatKernelsWouldReadOutOfBounds) {
  for (const Csr& bad : {Csr{3, {0, 1}, {3}}, Csr{3, {0, 1}, {-1}}, Csr{3, {0, 2}, {0}},
                         Csr{3, {0, 2, 1}, {0}}, Csr{3, {0, 2}, {0, 1}, {1}}}) {
    expect_refusal([&] { sparse_rows(bad); }, "sparse_rows");
  }
}

}  // namespace
}  // namespace hindsight::test
