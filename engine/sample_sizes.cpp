#include <algorithm>
#include <cmath>

#include <hindsight/engine/sample_sizes.h>

namespace hindsight {
namespace {

// `nodes` and `edges` are counts within 0 hops, within 1, and so on.
std::vector<BatchShape> layer_shapes(const std::vector<int64_t>& nodes,
                                     const std::vector<EdgeId>& edges) {
  std::vector<BatchShape> layers;
  for (size_t hops = edges.size(); hops-- > 0;)
    layers.push_back({nodes[hops], nodes[hops + 1] - nodes[hops], edges[hops]});
  return layers;
}

}  // namespace

SampleSizes estimated_samples(const GraphSize& graph, const SamplingOptions& sampling) {
  return [graph, sampling](int64_t seeds) {
    const auto all = static_cast<double>(graph.nodes);
    const double degree = 1.5 * static_cast<double>(graph.edges) / all;
    std::vector<int64_t> nodes{std::min(seeds, graph.nodes)};
    std::vector<EdgeId> edges;
    double drawn = 0;
    int64_t expanded = 0;
    for (const int64_t fanout : sampling.fanout) {
      auto each = static_cast<double>(fanout);
      if (fanout < 0 || (!sampling.replace && degree < each)) each = degree;
      const double draws = each * static_cast<double>(nodes.back() - expanded);
      expanded = nodes.back();
      const double left = all - static_cast<double>(expanded);
      nodes.push_back(expanded + std::llround(-left * std::expm1(-draws / all)));
      edges.push_back(expanded + std::llround(drawn += draws));
    }
    return layer_shapes(nodes, edges);
  };
}

SampleSizes measured_samples(const std::shared_ptr<const Topology>& graph,
                             std::vector<NodeId> training, const SamplingOptions& sampling) {
  constexpr EdgeRules kMostEdges{.self_loops = true};
  constexpr int64_t kTrials = 4;
  const RandomKey key = RandomKey().with("sample sizes");
  Random(key).shuffle(training);
  const NeighborSampler sampler(
      graph, kMostEdges, std::make_shared<Degrees>(measure_degrees(*graph, kMostEdges)), sampling);
  return [sampler, key, hops = sampling.fanout.size(), all = int64_t{graph->num_nodes()},
          training = std::move(training)](int64_t seeds) {
    seeds = std::min(seeds, std::ssize(training));
    std::vector<int64_t> nodes(hops + 1);
    std::vector<EdgeId> edges(hops);
    for (int64_t trial = 0; trial < kTrials; ++trial) {
      const auto first = training.begin() + std::min(trial * seeds, std::ssize(training) - seeds);
      std::vector<NodeId> some(first, first + seeds);
      std::ranges::sort(some);
      const Sample sample = sampler.sample(some, key.with(trial));
      for (size_t hop = 0; hop < hops; ++hop) {
        nodes[hop + 1] = std::max(nodes[hop + 1], std::min(sample.reached[hop + 1] * 9 / 8, all));
        edges[hop] = std::max(edges[hop], sample.edges.offsets[sample.reached[hop]] * 9 / 8);
      }
    }
    nodes.front() = seeds;
    return layer_shapes(nodes, edges);
  };
}

}  // namespace hindsight
