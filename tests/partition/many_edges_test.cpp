#include <memory>
#include <vector>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/memory.h>
#include <hindsight/partition/blocks.h>
#include <hindsight/partition/partition.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

// Node 0 sends every node many edges. Pages that are never written hold them, and take no memory.
class RepeatedStar final : public Topology {
 public:
  static constexpr NodeId kNodes = 1 << 16;
  static constexpr EdgeId kDegree = (1 << 15) + 64;

  NodeId num_nodes() const override { return kNodes; }
  bool weighted() const override { return false; }
  bool symmetric() const override { return false; }
  EdgeBlock incoming(NodeRange nodes) const override {
    const auto offsets = std::make_shared<std::vector<EdgeId>>();
    for (NodeId node = nodes.begin; node <= nodes.end; ++node) offsets->push_back(node * kDegree);
    const std::span sources(reinterpret_cast<const NodeId*>(zeros_.data()), nodes.size() * kDegree);
    if (std::ssize(std::as_bytes(sources)) > zeros_.size()) throw Error("too many edges at once");
    return {.offsets = *offsets, .sources = sources, .owner = offsets};
  }

 private:
  PageBuffer zeros_{int64_t{1} << 29};
};

TEST(OverTwoBillionEdges, AreCountedAndCutIntoBatches) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(NDEBUG)
  GTEST_SKIP() << "it takes minutes in this build";
#endif
  constexpr NodeId kNodes = RepeatedStar::kNodes;
  constexpr EdgeId kDegree = RepeatedStar::kDegree;
  const auto graph = std::make_shared<const RepeatedStar>();
  ASSERT_GT((kNodes - 2) * kDegree, INT32_MAX);
  EXPECT_EQ(count_edges(*graph), kNodes * kDegree);

  const Clusters clusters{{0, kNodes - 2, kNodes}};
  const PartitionStats stats = partition_stats(*graph, clusters);
  EXPECT_EQ(stats.cut_edges, 2 * kDegree);
  EXPECT_DOUBLE_EQ(stats.edge_cut, 2.0 / (kNodes - 1));

  const ClusterBatches plan(*graph, clusters, {});
  EXPECT_EQ(plan.num_edges({0}), (kNodes - 2) * kDegree);
  const BatchNodes last = plan.nodes({1});
  EXPECT_THAT(last.halo, ::testing::ElementsAre(0));
  const Adjacency adjacency = AdjacencyBuilder(graph, {}).build(last);
  EXPECT_THAT(adjacency.outer.offsets, ::testing::ElementsAre(0, kDegree, 2 * kDegree));
  EXPECT_EQ(adjacency.inner.num_entries(), 0);
}

}  // namespace
}  // namespace hindsight::test
