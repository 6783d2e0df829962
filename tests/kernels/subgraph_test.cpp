#include <hindsight/core/adjacency.h>
#include <hindsight/kernels/subgraph.h>
#include <hindsight/kernels/subgraph_blocks.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;

template <typename T>
std::vector<T> values_of(const at::Tensor& tensor) {
  return {tensor.const_data_ptr<T>(), tensor.const_data_ptr<T>() + tensor.numel()};
}

TEST(Subgraph, ListsItsEdgesByTargetWithTheHaloNumberedLast) {
  // Three own nodes, the second without edges, and two halo nodes.
  Adjacency edges{.inner = {3, {0, 2, 2, 3}, {1, 2, 2}, {10, 20, 30}},
                  .outer = {2, {0, 1, 1, 3}, {1, 0, 1}, {40, 50, 60}}};
  const Subgraph graph(edges, {3, 0, 3, 8, 9}, {70, 10, 40, 5, 99});
  EXPECT_EQ(graph.num_own(), 3);
  EXPECT_EQ(graph.num_halo(), 2);
  EXPECT_EQ(graph.num_edges(), 6);
  EXPECT_THAT(values_of<int64_t>(graph.targets()), ElementsAre(0, 0, 0, 2, 2, 2));
  EXPECT_THAT(values_of<int64_t>(graph.sources()), ElementsAre(1, 2, 4, 2, 3, 4));
  EXPECT_THAT(values_of<float>(graph.edge_weights()), ElementsAre(10, 20, 40, 30, 50, 60));
  EXPECT_THAT(values_of<float>(graph.degrees()), ElementsAre(3, 0, 3, 8, 9));
  EXPECT_THAT(values_of<int64_t>(graph.node_ids()), ElementsAre(70, 10, 40, 5, 99));
  EXPECT_TRUE(graph.blocks().mean_scales(at::kCPU).equal(at::tensor({1.0F / 3, 1.0F, 1.0F / 3})));
  EXPECT_THAT(graph.blocks().inner_transposed().values, ElementsAre(10, 20, 30));
  EXPECT_THAT(graph.blocks().inner_transposed().columns, ElementsAre(0, 0, 2));
  EXPECT_THAT(graph.blocks().outer_transposed().values, ElementsAre(50, 40, 60));

  graph.degrees().zero_();
  EXPECT_THAT(values_of<float>(graph.degrees()), ElementsAre(3, 0, 3, 8, 9));
  EXPECT_THAT([&] { return Subgraph(edges, {3, 0, 3}, {70, 10, 40, 5, 99}); },
              Refuses("3 own and 2 halo"));

  const Subgraph loop({.inner = {1, {0, 1}, {0}}, .outer = {0, {0, 0}}, .symmetric = true}, {1},
                      {0});
  EXPECT_THAT(values_of<float>(loop.edge_weights()), ElementsAre(1));
  EXPECT_EQ(&loop.blocks().inner_transposed(), &loop.blocks().adjacency().inner);
}

}  // namespace
}  // namespace hindsight::test
