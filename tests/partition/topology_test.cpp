#include <algorithm>
#include <memory>
#include <tuple>
#include <vector>

#include <hindsight/core/budget.h>
#include <hindsight/partition/blocks.h>
#include <hindsight/partition/footprint.h>
#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/partition.h>
#include <hindsight/tests/partition/fixtures.h>

namespace hindsight::test {
namespace {

// As a graph on disk would, it hands out copies whose offsets start at zero.
class CopiedGraph final : public Topology {
 public:
  explicit CopiedGraph(const Graph& graph) : graph_(&graph) {}

  NodeId num_nodes() const override { return graph_->num_nodes(); }
  bool weighted() const override { return false; }
  bool symmetric() const override { return graph_->symmetric(); }
  EdgeBlock incoming(NodeRange nodes) const override {
    const EdgeBlock block = graph_->incoming(nodes);
    const auto copy = std::make_shared<std::pair<std::vector<EdgeId>, std::vector<NodeId>>>();
    for (const EdgeId offset : block.offsets) copy->first.push_back(offset - block.offsets[0]);
    copy->second.assign(block.sources.begin(), block.sources.end());
    reads.push_back(nodes);
    return {.offsets = copy->first, .sources = copy->second, .owner = copy};
  }

  mutable std::vector<NodeRange> reads;

 private:
  const Graph* graph_;
};

// Every row is the same, so the graph can have far more edges than RAM holds.
class RepeatedRow final : public Topology {
 public:
  RepeatedRow(NodeId nodes, EdgeId degree) : nodes_(nodes), degree_(degree) {}

  NodeId num_nodes() const override { return nodes_; }
  bool weighted() const override { return false; }
  bool symmetric() const override { return false; }
  EdgeBlock incoming(NodeRange nodes) const override {
    const auto offsets = std::make_shared<std::vector<EdgeId>>();
    for (NodeId node = nodes.begin; node <= nodes.end; ++node) offsets->push_back(node * degree_);
    sources_.resize(std::max<size_t>(sources_.size(), nodes.size() * degree_));
    return {.offsets = *offsets,
            .sources = std::span(sources_).first(nodes.size() * degree_),
            .owner = offsets};
  }

  EdgeId largest_read() const { return std::ssize(sources_); }

 private:
  NodeId nodes_;
  EdgeId degree_;
  mutable std::vector<NodeId> sources_;
};

auto figures(const PartitionStats& stats) {
  return std::tuple(stats.parts, stats.cut_edges, stats.edge_cut, stats.mean_halo, stats.max_halo,
                    stats.halo_ratio, stats.boundary, stats.smallest, stats.largest, stats.balance);
}

TEST(GraphOnDisk, IsPartitionedAsInRam) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Graph graph = varied_graph(seed);
    const CopiedGraph on_disk(graph);
    for (const Partitioner method :
         {Partitioner::kAuto, Partitioner::kMetis, Partitioner::kStreaming, Partitioner::kRandom,
          Partitioner::kPropagation}) {
      const PartitionOptions options{.parts = 3, .method = method, .seed = seed, .cache = false};
      EXPECT_TRUE(
          same_partition(partition_graph(on_disk, options), partition_graph(graph, options)));
    }
    EXPECT_TRUE(same_partition(connected_components(on_disk), connected_components(graph)));
  }
}

TEST(GraphOnDisk, IsReadInOrderAndInFewPasses) {
  const Graph graph = random_graph(0, {.nodes = 5000, .edges = 15000});
  const CopiedGraph on_disk(graph);
  partition_graph(on_disk, {.parts = 10, .method = Partitioner::kStreaming});
  NodeId next = 0;
  for (const NodeRange read : on_disk.reads) {
    EXPECT_EQ(read.begin, next);
    next = read.end % graph.num_nodes();
  }
  EXPECT_LE(std::ranges::count(on_disk.reads, 0, &NodeRange::begin), 13);
  EXPECT_LT(on_disk.reads.size(), 200);
}

TEST(GraphOnDisk, IsReadInBoundedBlocks) {
  for (const EdgeId degree : {100, 3000, 50000}) {
    const RepeatedRow graph(100000, degree);
    EXPECT_EQ(count_edges(graph), 100000 * degree);
    EXPECT_LE(graph.largest_read(), kEdgesPerBlock);
    EXPECT_GE(graph.largest_read(), kEdgesPerBlock / 2);
  }
}

TEST(GraphOnDisk, IsNotLoadedIfMetisCannotIndexIt) {
  if (metis_can_index(EdgeId{1} << 31U)) GTEST_SKIP() << "this METIS has 64-bit indices";
  const RepeatedRow graph(1 << 16, 1 << 15);
  EXPECT_THAT([&] { partition_graph(graph, {.parts = 2}); }, Refuses("32-bit", "streaming"));

  PartitionOptions automatic{.parts = 2, .method = Partitioner::kAuto};
  automatic.undirected = []() -> std::shared_ptr<const Topology> {
    throw Error("streaming began");
  };
  EXPECT_THAT([&] { partition_graph(graph, automatic); }, Refuses<Error>("streaming began"));
}

TEST(GraphOnDisk, HasTheFiguresThatItHasInRam) {
  std::vector<Graph> graphs(8);
  for (uint64_t seed = 0; seed < 8; ++seed) graphs[seed] = varied_graph(seed);
  // So many edges that it is read in several blocks.
  graphs.push_back(random_graph(0, {.nodes = 20000, .edges = 1600000, .directed = true}));
  for (const Graph& graph : graphs) {
    const Partition partition = random_parts(graph, 13);
    const Graph permuted = permute(graph, partition);
    EXPECT_EQ(figures(partition_stats(permuted, partition.clusters)),
              figures(partition_stats(CopiedGraph(permuted), partition.clusters)));
  }
  EXPECT_THAT([&] { partition_stats(graphs[0], Clusters{{0, 7}}); }, Refuses("from 0 to 60"));
}

TEST(ChoosePartitioner, PrefersMetisWhereItFits) {
  const int64_t needed = partition_bytes(Partitioner::kMetis, 2000000, 26000000, 1024);
  EXPECT_EQ(choose_partitioner(2000000, 26000000, 1024, needed), Partitioner::kMetis);
  EXPECT_EQ(choose_partitioner(2000000, 26000000, 1024, needed - 1), Partitioner::kStreaming);
  constexpr EdgeId kPapers = 3200000000;
  EXPECT_EQ(choose_partitioner(111000000, kPapers, 1024, int64_t{1} << 50U) == Partitioner::kMetis,
            metis_can_index(kPapers));
}

TEST(PartitionBytes, OfStreamingDoNotGrowWithTheEdges) {
  const int64_t bytes = partition_bytes(Partitioner::kStreaming, 2000000, 26000000, 1024);
  EXPECT_LT(bytes, 300 * kMiB);
  EXPECT_EQ(partition_bytes(Partitioner::kStreaming, 2000000, 26000000000, 1024), bytes);
}

}  // namespace
}  // namespace hindsight::test
