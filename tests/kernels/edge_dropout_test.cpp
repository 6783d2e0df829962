#include <numeric>

#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/subgraph_blocks.h>
#include <hindsight/tests/kernels/edge_fixtures.h>

namespace hindsight::test {
namespace {

using DropEdges = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(DropEdges);

// A symmetric, weighted batch. Edge `e` has the attributes 2e and 2e + 1.
Subgraph numbered_edges(at::Device where = test_device()) {
  const Graph whole = random_graph(1, {.nodes = 200, .edges = 3000, .weighted = true});
  const Subgraph plain = FirstNodes(whole, 120).subgraph;
  Adjacency edges = plain.blocks().adjacency();
  edges.attributes = {2, std::vector<float>(2 * plain.num_edges())};
  std::iota(edges.attributes.values.begin(), edges.attributes.values.end(), 0.0F);
  return placed(plain.blocks().with_edges(edges), where);
}

TEST_P(DropEdges, KeepsLoopsAttributesAndDegreesAndScalesTheOtherWeights) {
  const Subgraph all = numbered_edges();
  const Subgraph kept = drop_edges(all, 0.75, RandomKey(0));
  EXPECT_EQ(kept.device(), test_device());
  EXPECT_EQ(kept.blocks().traits().gpu_aggregation, GpuAggregation::kOwn);
  EXPECT_TRUE(kept.degrees().cpu().equal(all.degrees().cpu()));
  EXPECT_TRUE(kept.node_ids().cpu().equal(all.node_ids().cpu()));
  EXPECT_EQ(kept.mean_log_degree(), all.mean_log_degree());

  const at::Tensor places = (kept.edge_attributes().cpu().select(1, 0) / 2).to(at::kLong);
  const auto of_kept = [&](const at::Tensor& edges) { return edges.cpu().index_select(0, places); };
  EXPECT_TRUE(kept.edge_attributes().cpu().equal(of_kept(all.edge_attributes())));
  EXPECT_TRUE(kept.sources().cpu().equal(of_kept(all.sources())));
  EXPECT_TRUE(kept.targets().cpu().equal(of_kept(all.targets())));
  const at::Tensor is_loop = all.sources().cpu().eq(all.targets().cpu());
  const auto loops = is_loop.sum().item<int64_t>();
  ASSERT_GT(loops, 10);
  EXPECT_EQ(of_kept(is_loop).sum().item<int64_t>(), loops);
  EXPECT_TRUE(is_close(kept.edge_weights(),
                       of_kept(all.edge_weights().cpu() * (4 - (3 * is_loop.to(at::kFloat))))));
  EXPECT_NEAR(
      static_cast<double>(kept.num_edges() - loops) / static_cast<double>(all.num_edges() - loops),
      0.25, 0.03);

  EXPECT_EQ(drop_edges(all, 0, RandomKey(0)).num_edges(), all.num_edges());
  EXPECT_EQ(drop_edges(all, 1, RandomKey(0)).num_edges(), loops);
  EXPECT_TRUE(drop_edges(all, 0.75, RandomKey(0)).sources().cpu().equal(kept.sources().cpu()));
  EXPECT_FALSE(drop_edges(all, 0.75, RandomKey(1)).sources().cpu().equal(kept.sources().cpu()));
  EXPECT_THAT([&] { drop_edges(all, -0.1, RandomKey(0)); }, Refuses("drop_edges", "-0.1"));
}

TEST_P(DropEdges, LeavesAGraphWhoseGradientsFollowTheEdgesLeft) {
  const Subgraph all = numbered_edges();
  ASSERT_TRUE(all.blocks().traits().symmetric);
  const Subgraph kept = drop_edges(all, 0.5, RandomKey(0));
  const Subgraph host = drop_edges(numbered_edges(at::kCPU), 0.5, RandomKey(0));
  expect_matches(
      [&](const Tensors& in) { return aggregate({in[0], in[1]}, kept, {.weighted = true}); },
      [&](const Tensors& in, PlainRelu&) {
        const at::Tensor messages = at::cat(in).index_select(0, host.sources());
        return plain_scatter(messages * host.edge_weights().unsqueeze(1), host, Reduce::kSum);
      },
      node_rows(kept, 7));
}

TEST_P(DropEdges, HandsOutTensorsThatTheCallerMayChange) {
  const Subgraph kept = drop_edges(numbered_edges(), 0.5, RandomKey(0));
  for (const auto part : {&Subgraph::sources, &Subgraph::targets, &Subgraph::edge_weights,
                          &Subgraph::edge_attributes, &Subgraph::degrees, &Subgraph::node_ids}) {
    const at::Tensor first = (kept.*part)();
    EXPECT_EQ(first.device(), test_device());
    const at::Tensor expected = first.cpu().clone();
    first.zero_();
    EXPECT_TRUE((kept.*part)().cpu().equal(expected));
  }
}

}  // namespace
}  // namespace hindsight::test
