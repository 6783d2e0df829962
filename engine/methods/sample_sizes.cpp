#include <algorithm>
#include <cmath>

#include <hindsight/core/sampler.h>
#include <hindsight/engine/methods/sample_sizes.h>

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

SampleSizes estimated_samples(const Schema& graph, const SamplingOptions& sampling) {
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
    if (sampling.induced) {  // Its edges may bring every node close to the seeds.
      std::fill(nodes.begin() + 1, nodes.end(), int64_t{nodes.back()});
      const double kept = std::min(0.25 + (static_cast<double>(nodes.back()) / all), 1.0);
      for (size_t hop = 0; hop < edges.size(); ++hop)
        edges[hop] = std::llround(kept * degree * static_cast<double>(nodes[hop]));
    }
    return layer_shapes(nodes, edges);
  };
}

SampleSizes measured_samples(const std::shared_ptr<const Topology>& graph, const Schema& size,
                             std::vector<NodeId> training, const SamplingOptions& sampling,
                             int64_t memory) {
  constexpr int64_t kBytesPerEdge = 32;
  constexpr EdgeRules kMostEdges{.self_loops = true};
  constexpr int64_t kTrials = 4;
  const RandomKey key = RandomKey().with("sample sizes");
  Random(key).shuffle(training);
  const NeighborSampler sampler(
      graph, kMostEdges, std::make_shared<Degrees>(measure_degrees(*graph, kMostEdges)), sampling);
  return [sampler, key, estimate = estimated_samples(size, sampling), memory,
          hops = sampling.fanout.size(), all = int64_t{graph->num_nodes()},
          training = std::move(training)](int64_t seeds) {
    seeds = std::min(seeds, std::ssize(training));
    if (auto guess = estimate(seeds); guess.front().edges * kBytesPerEdge > memory / 4)
      return guess;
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
