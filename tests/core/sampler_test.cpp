#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include <hindsight/core/halo_sampling.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/sampler.h>
#include <hindsight/tests/support/attributed_graph.h>

namespace hindsight::test {
namespace {

NeighborSampler sampler_on(const Graph& graph, const EdgeRules& rules, SamplingOptions options) {
  return {std::make_shared<Graph>(graph), rules,
          std::make_shared<Degrees>(measure_degrees(graph, rules)), std::move(options)};
}

// In the graph's numbering and sorted. `nodes` are the own and then the halo nodes.
std::vector<AttributedEdge> listed_edges(const Adjacency& edges, std::span<const NodeId> nodes) {
  std::vector<AttributedEdge> list;
  auto attributes = edges.attributes.values.begin();
  const int64_t width = edges.attributes.width;
  for (int64_t row = 0; row < edges.inner.num_rows(); ++row) {
    for (const Csr* block : {&edges.inner, &edges.outer}) {
      const int64_t first = block == &edges.inner ? 0 : edges.inner.num_columns;
      for (EdgeId e = block->offsets[row]; e < block->offsets[row + 1]; ++e, attributes += width) {
        list.push_back({nodes[row], nodes[first + block->columns[e]],
                        std::vector(attributes, attributes + width),
                        block->values.empty() ? 1 : block->values[e]});
      }
    }
  }
  std::ranges::sort(list);
  return list;
}

// What batches of clusters see of the edges into `targets`.
std::vector<AttributedEdge> all_edges_into(const Graph& graph, const EdgeRules& rules,
                                           std::span<const NodeId> targets) {
  const BatchNodes whole =
      ClusterBatches(graph, {.offsets = {0, graph.num_nodes()}}, {}).nodes({0});
  auto list =
      listed_edges(AdjacencyBuilder(std::make_shared<Graph>(graph), rules).build(whole), whole.own);
  std::erase_if(list, [&](const auto& e) { return std::ranges::count(targets, e.target) == 0; });
  return list;
}

std::vector<Graph> graphs_to_sample() {
  return {with_test_attributes(random_graph(1), 2),
          with_test_attributes(random_graph(2, {.directed = true, .weighted = true}), 2),
          with_test_attributes(random_graph(3, {.weighted = true, .hub = true}), 2)};
}

constexpr std::array kRulesToSample{EdgeRules{}, EdgeRules{.self_loops = true, .attributes = true},
                                    EdgeRules{true, true, true}};
constexpr std::array kSomeSeeds{0, 7, 8, 30, 59};
// Each with whether it replaces.
constexpr std::array kWaysToDraw{std::pair{Sampler::kLabor, false},
                                 std::pair{Sampler::kIndependent, false},
                                 std::pair{Sampler::kLabor, true}};

TEST(Sampler, WithEveryNeighbourALayerHasTheEdgesOfTheWholeGraph) {
  for (const Graph& graph : graphs_to_sample()) {
    for (const EdgeRules& rules : kRulesToSample) {
      const NeighborSampler sampler = sampler_on(graph, rules, {.fanout = {-1, -1}});
      const Sample sample = sampler.sample(kSomeSeeds, RandomKey());
      for (const int64_t hops : {0, 1}) {
        EXPECT_EQ(
            listed_edges(sampler.edges_within(sample, hops), sample.nodes),
            all_edges_into(graph, rules, std::span(sample.nodes).first(sample.reached[hops])));
      }
      for (size_t i = 0; i < sample.nodes.size(); ++i)
        EXPECT_EQ(sample.rising[sample.places[i]], sample.nodes[i]);
      EXPECT_EQ(std::set(sample.nodes.begin(), sample.nodes.end()).size(), sample.rising.size());
    }
  }
}

TEST(Sampler, DrawsEachHopsFanOutOfRealEdgesAndKeepsLoops) {
  const std::vector<int64_t> fanout{3, 1, 2};
  for (const Graph& graph : graphs_to_sample()) {
    for (const auto& [way, replace] : kWaysToDraw) {
      const EdgeRules rules{.self_loops = true, .attributes = true};
      const NeighborSampler sampler =
          sampler_on(graph, rules, {.fanout = fanout, .replace = replace, .sampler = way});
      const Sample sample = sampler.sample(kSomeSeeds, RandomKey(4));
      const auto drawn = listed_edges(sampler.edges_within(sample, 2), sample.nodes);
      for (int64_t row = 0; row < sample.reached[2]; ++row) {
        const NodeId node = sample.nodes[row];
        const auto real = all_edges_into(graph, rules, {&node, 1});
        const auto mine = std::ranges::equal_range(drawn, node, {}, &AttributedEdge::target);
        const int64_t wanted =
            fanout[std::ranges::upper_bound(sample.reached, row) - sample.reached.begin()];
        const int64_t others = std::ssize(real) - 1;
        EXPECT_EQ(std::ssize(mine) - 1, replace && others > 0 ? wanted : std::min(wanted, others));
        EXPECT_GT(std::ranges::count(mine, node, &AttributedEdge::source), 0);
        EXPECT_TRUE(replace || std::ranges::includes(real, mine));
        for (const AttributedEdge& edge : mine) EXPECT_TRUE(std::ranges::binary_search(real, edge));
      }
    }
  }
}

TEST(Sampler, NormalisedWeightsAreUnbiasedForEveryEdge) {
  constexpr int kDraws = 4000;
  const Graph graph = random_graph(5, {.nodes = 12, .edges = 30, .weighted = true, .hub = true});
  const EdgeRules rules{.self_loops = true, .normalize = true};
  const std::array hub{0};
  for (const auto& [way, replace] : kWaysToDraw) {
    const NeighborSampler sampler =
        sampler_on(graph, rules, {.fanout = {4}, .replace = replace, .sampler = way});
    std::map<NodeId, double> means;
    for (int draw = 0; draw < kDraws; ++draw) {
      const Sample sample = sampler.sample(hub, RandomKey(draw));
      for (const auto& edge : listed_edges(sampler.edges_within(sample, 0), sample.nodes))
        means[edge.source] += edge.weight / kDraws;
    }
    for (const AttributedEdge& edge : all_edges_into(graph, rules, hub))
      EXPECT_NEAR(means[edge.source] / edge.weight, 1, 0.09) << "from " << edge.source;
  }
}

TEST(Sampler, DrawsARepeatedEdgeAsOftenAsItIsListed) {
  constexpr int kDraws = 3000;
  const Graph graph({0, 3, 3, 3}, {1, 1, 2});
  const NeighborSampler sampler = sampler_on(graph, {}, {.fanout = {1}});
  double repeated = 0;
  for (int draw = 0; draw < kDraws; ++draw)
    repeated += sampler.sample(std::array{0}, RandomKey(draw)).nodes.back() == 1 ? 1 : 0;
  EXPECT_NEAR(repeated / kDraws, 2.0 / 3, 0.03);
}

// Stands for a graph on disk, which is read piece by piece.
class Unlisted final : public Topology {
 public:
  explicit Unlisted(const Graph& graph) : graph_(&graph) {}
  NodeId num_nodes() const override { return graph_->num_nodes(); }
  bool weighted() const override { return graph_->weighted(); }
  bool symmetric() const override { return graph_->symmetric(); }
  EdgeBlock incoming(NodeRange nodes) const override { return graph_->incoming(nodes); }

 private:
  const Graph* graph_;
};

TEST(Sampler, ASampleDependsOnItsKeyAndNotOnThreadsOrTheStore) {
  const Graph graph = random_graph(6, {.nodes = 6000, .edges = 30000, .weighted = true});
  std::vector<NodeId> seeds(1500);
  std::iota(seeds.begin(), seeds.end(), 100);
  const auto draw = [&](const std::shared_ptr<const Topology>& edges, int threads, uint64_t seed) {
    const int before = thread_count();
    set_thread_count(threads);
    const NeighborSampler sampler(edges, {}, std::make_shared<Degrees>(measure_degrees(graph, {})),
                                  {.fanout = {4, 3}});
    const Sample sample = sampler.sample(seeds, RandomKey(seed));
    const Adjacency first = sampler.edges_within(sample, 1);
    set_thread_count(before);
    return std::tuple{sample.nodes, first.inner.columns, first.outer.columns, first.outer.values};
  };
  const auto in_ram = std::make_shared<Graph>(graph);
  EXPECT_EQ(draw(in_ram, 3, 1), draw(in_ram, 1, 1));
  EXPECT_EQ(draw(std::make_shared<Unlisted>(graph), 2, 1), draw(in_ram, 1, 1));
  EXPECT_NE(draw(in_ram, 1, 2), draw(in_ram, 1, 1));
}

TEST(Sampler, AnInducedSampleHasAllEdgesBetweenItsNodesAndTheirOwnDegrees) {
  for (const Graph& graph : graphs_to_sample()) {
    const EdgeRules rules{true, true, true};
    const std::vector<NodeId> drawn =
        sampler_on(graph, rules, {.fanout = {2, 1}}).sample(kSomeSeeds, RandomKey(7)).rising;
    std::vector<NodeId> sources;
    std::vector<NodeId> targets;
    std::vector<float> weights;
    std::vector<float> attributes;
    for (const AttributedEdge& edge : attributed_edges(graph)) {
      if (!std::ranges::binary_search(drawn, edge.source) ||
          !std::ranges::binary_search(drawn, edge.target))
        continue;
      sources.push_back(edge.source);
      targets.push_back(edge.target);
      if (graph.weighted()) weights.push_back(edge.weight);
      std::ranges::copy(edge.attributes, std::back_inserter(attributes));
    }
    const Graph part =
        build_graph(graph.num_nodes(), EdgeChunk{sources, targets, weights, attributes});

    const NeighborSampler sampler = sampler_on(graph, rules, {.fanout = {2, 1}, .induced = true});
    const Sample sample = sampler.sample(kSomeSeeds, RandomKey(7));
    EXPECT_EQ(sample.rising, drawn);
    EXPECT_EQ(listed_edges(sampler.edges_within(sample, 1), sample.nodes),
              all_edges_into(part, rules, std::span(sample.nodes).first(sample.reached[1])));
    const Degrees degrees = measure_degrees(part, rules);
    for (size_t i = 0; i < sample.nodes.size(); ++i)
      EXPECT_EQ(sample.degrees[i], degrees.counts[sample.nodes[i]]);
  }
}

TEST(Sampler, RefusesBadFanOutsAndSeeds) {
  const Graph graph = random_graph(1);
  const auto drawing = [&](const std::vector<int64_t>& fanout, const std::vector<NodeId>& seeds) {
    return [=] { sampler_on(graph, {}, {fanout}).sample(seeds, RandomKey()); };
  };
  EXPECT_THAT(drawing({2, 0}, {1}), Refuses("fanout", "got 0"));
  EXPECT_THAT(drawing({-2}, {1}), Refuses("fanout", "got -2"));
  EXPECT_THAT(drawing({}, {1}), Refuses("fanout"));
  EXPECT_THAT(drawing({2}, {3, 3}), Refuses("must rise"));
  EXPECT_THAT(drawing({2}, {60}), Refuses("0 to 59"));
}

TEST(HaloSampling, KeepsTheEdgesOfTheKeptNodesWithTheirAttributes) {
  const auto graph = std::make_shared<Graph>(graphs_to_sample()[1]);
  const BatchNodes all = ClusterBatches(*graph, {.offsets = {0, 20, 60}}, {}).nodes({0});
  const Adjacency edges = AdjacencyBuilder(graph, {.attributes = true}).build(all);
  const auto joined = [](const BatchNodes& batch) {
    std::vector<NodeId> nodes = batch.own;
    std::ranges::copy(batch.halo, std::back_inserter(nodes));
    return nodes;
  };
  for (const double rate : {0.0, 0.5, 1.0}) {
    const BatchNodes kept = with_sampled_halo(all, rate, RandomKey(1));
    EXPECT_NEAR(static_cast<double>(kept.halo.size()) / static_cast<double>(all.halo.size()), rate,
                rate * (1 - rate));
    auto expected = listed_edges(edges, joined(all));
    std::erase_if(expected, [&](const AttributedEdge& edge) {
      return std::ranges::count(joined(kept), edge.source) == 0;
    });
    for (AttributedEdge& edge : expected) edge.weight *= edge.source >= 20 ? 2 : 1;
    EXPECT_EQ(listed_edges(with_halo(edges, all.halo, kept.halo, 2), joined(kept)), expected);
  }
}

}  // namespace
}  // namespace hindsight::test
