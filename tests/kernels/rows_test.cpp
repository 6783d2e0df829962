#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/tests/kernels/fixtures.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using RowForms = KernelTest;

TEST_F(RowForms, AllGiveTheSameTensorAndNoneGoesStaleUnnoticed) {
  for (const int64_t size : {0, 1, 533}) {
    const at::Tensor x = mostly_zeros(size, 100);
    for (const Rows& rows : {Rows(x), as_table_rows(x), as_table_rows(x, 1),
                             as_rows_of_two_tables(x), as_sparse_rows(x)}) {
      EXPECT_EQ(rows.size(), size);
      EXPECT_EQ(rows.width(), 100);
      EXPECT_TRUE(rows.peek().equal(x));
      EXPECT_TRUE(rows.tensor().equal(x));
      EXPECT_TRUE(Rows(rows).tensor().is_same(rows.tensor()));
    }
  }
  const Rows repeats = sparse_rows({.num_columns = 2, .offsets = {0, 2}, .columns = {1, 1}});
  EXPECT_TRUE(repeats.tensor()[0].equal(at::tensor({0.0F, 2.0F})));

  const at::Tensor table = at::ones({5, 3}).requires_grad_();
  const Rows kept = Rows::in_place(table, row_ids({1, 2}));
  const Rows unread = Rows::in_place(table, row_ids({1, 2}));
  EXPECT_TRUE(kept.peek().is_alias_of(table));
  EXPECT_FALSE(kept.tensor().requires_grad());
  table.detach().zero_();
  EXPECT_TRUE(kept.peek().equal(at::ones({2, 3})));
  EXPECT_THAT([&] { return unread.tensor(); }, Refuses("a later push"));
  EXPECT_THAT([&] { return unread.peek(); }, Refuses("a later push"));
  EXPECT_THAT([&] { dropout(unread, 0.5, RandomKey()).tensor(); }, Refuses("a later push"));
}

TEST_F(RowForms, AllPickTheSameRows) {
  const at::Tensor dense = at::tensor({1.0F, 0.0F, 0.0F, 2.0F, 3.0F, 4.0F}).view({3, 2});
  const Rows sparse = sparse_rows({2, {0, 1, 2, 4}, {0, 1, 0, 1}, {1, 2, 3, 4}});
  for (const std::vector<NodeId>& places : {std::vector<NodeId>{2, 0, 2}, {0, 2}, {1, 2}, {}}) {
    for (const Rows& form :
         {Rows(dense), as_table_rows(dense), as_rows_of_two_tables(dense), sparse})
      EXPECT_TRUE(form.picked(places).tensor().equal(dense.index_select(0, at::tensor(places))));
  }
  EXPECT_TRUE(sparse.picked(std::vector{1}).form().sparse_matrix());
  EXPECT_THAT([&] { sparse.picked(std::vector{3}); }, Refuses("from 0 to 2"));
}

TEST_F(RowForms, AreReadFromTwoTablesAsFromOne) {
  const Subgraph graph = FirstNodes(random_graph(0), 25).subgraph;
  const at::Tensor own = at::randn({25, 37});
  const at::Tensor halo = at::randn({graph.num_halo(), 37});
  const at::Tensor weight = at::randn({7, 37});
  at_every_simd_level([&] {
    const Embeddings x(as_rows_of_two_tables(own), as_rows_of_two_tables(halo));
    for (const Reduce reduce : {Reduce::kSum, Reduce::kMax})
      EXPECT_TRUE(aggregate(x, graph, {reduce}).equal(aggregate({own, halo}, graph, {reduce})));
    EXPECT_TRUE(fused_linear({{x.halo_rows(), weight}}).equal(fused_linear({{halo, weight}})));
    EXPECT_TRUE(dropout(x.halo_rows(), 0.5, RandomKey(1))
                    .tensor()
                    .equal(dropout(halo, 0.5, RandomKey(1)).tensor()));
  });
  for (const NodeId id : {25, -26}) {
    EXPECT_THAT([&] { rows_of_two(own, own, row_ids({0, id})); }, Refuses("from -25 to 24"));
  }
}

TEST_F(RowForms, AreAddedToScatteredRows) {
  const std::vector<NodeId> targets{7, 0, 3, 9, 4};
  for (const int64_t width : {1, 16, 37}) {
    const at::Tensor terms = at::randn({5, width});
    at_every_simd_level([&] {
      const at::Tensor sums = at::randn({10, width});
      const at::Tensor expected = sums.index_add(0, at::tensor(targets), terms);
      add_rows(matrix_of(sums), targets, {matrix_of(terms)});
      EXPECT_TRUE(sums.equal(expected));
    });
  }
}

TEST_F(RowForms, AreReadFromATableBeyond32BitOffsets) {
  constexpr int64_t kWidth = 256;
  constexpr NodeId kFarRow = (1U << 23U) + 5;
  const at::Tensor floats = untouched_floats((kFarRow + 2) * kWidth);
  if (!floats.defined()) GTEST_SKIP() << "this machine refuses 8 GiB of address space";
  const at::Tensor table = floats.view({-1, kWidth});
  const at::Tensor x = at::randn({2, kWidth});
  table.narrow(0, kFarRow, 2).copy_(x);
  const auto far = [&] { return Rows::in_place(table, row_ids({kFarRow, kFarRow + 1})); };

  const Subgraph graph = FirstNodes(Graph({0, 2, 4, 4, 4}, {1, 3, 0, 2}), 2).subgraph;
  const AggregateOptions options{.self_weight = at::ones({1})};
  const at::Tensor weight = random_weight(7, kWidth);
  const RandomKey key(1);
  EXPECT_TRUE(far().tensor().equal(x));
  at_every_simd_level([&] {
    EXPECT_TRUE(is_close(aggregate({far(), far()}, graph, options), x + (2 * x.flip(0))));
    EXPECT_TRUE(is_close(fused_linear({{far(), weight}}), x.mm(weight.t())));
    EXPECT_TRUE(dropout(far(), 0.5, key).tensor().equal(dropout(x, 0.5, key).tensor()));
    EXPECT_TRUE(add_noise(far(), 1, key).equal(add_noise(x, 1, key)));
  });
}

TEST_F(RowForms, EmbeddingsGiveAMapsParametersGradientThroughTheHalo) {
  const Subgraph graph = FirstNodes(random_graph(0), 25).subgraph;
  const at::Tensor halo = at::randn({graph.num_halo(), 16});
  const auto plain = [&](const Tensors& in, PlainRelu&) {
    const at::Tensor mapped = at::cat({in[0], halo.to(at::kDouble)}).mm(in[1].t());
    return at::zeros({25, 7}, at::kDouble)
        .index_add(0, graph.targets(), mapped.index_select(0, graph.sources()));
  };
  const auto by_rows = [&](const Tensors& in) {
    const auto map = [&](const Rows& rows) { return fused_linear({{rows, in[1]}}); };
    return aggregate(Embeddings(in[0], as_table_rows(halo)).map(map), graph);
  };
  const auto by_tensors = [&](const Tensors& in) {
    const auto map = [&](const at::Tensor& rows) { return rows.mm(in[1].t()); };
    return aggregate(Embeddings(in[0], as_table_rows(halo)).map(map), graph);
  };
  const Tensors inputs{at::randn({25, 16}), random_weight(7, 16)};
  expect_matches(by_rows, plain, inputs);
  expect_matches(by_tensors, plain, inputs);

  const at::Tensor& own = inputs[0];
  EXPECT_TRUE(Embeddings(own, as_table_rows(halo, 1)).joined().equal(at::cat({own, halo})));
  const Embeddings alone = Embeddings(own).map([](const at::Tensor& x) { return x.sum(1, true); });
  EXPECT_EQ(alone.halo().sizes(), at::IntArrayRef({0, 1}));
  EXPECT_TRUE(alone.joined().is_same(alone.own()));
}

}  // namespace
}  // namespace hindsight::test
