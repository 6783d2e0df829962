#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <ranges>
#include <unordered_set>

#include <hindsight/core/degrees.h>
#include <hindsight/core/error.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/core/parallel.h>

namespace hindsight {
namespace {

bool has_repeats(std::span<const NodeId> sources) {
  if (rises_strictly(sources)) return false;
  return std::unordered_set(sources.begin(), sources.end()).size() < sources.size();
}

float inverse_root(double total) {
  if (total < 0) {
    throw InputError(
        "the weights of the edges into a node add up to {}, but this model divides by the "
        "square root of that sum; remove the negative weights",
        total);
  }
  return total > 0 ? static_cast<float>(1 / std::sqrt(total)) : 0;
}

}  // namespace

Degrees measure_degrees(const Topology& graph, const EdgeRules& rules,
                        const std::function<bool(NodeId)>& chosen) {
  const NodeId nodes = graph.num_nodes();
  Degrees degrees{.counts = std::vector<uint32_t>(nodes),
                  .inverse_roots = std::vector<float>(rules.normalize ? nodes : 0)};
  std::atomic<bool> repeats = false;
  parallel_for(nodes, 1024, [&](int64_t begin, int64_t end) {
    const NodeRange range{static_cast<NodeId>(begin), static_cast<NodeId>(end)};
    if (std::ranges::none_of(std::views::iota(range.begin, range.end), chosen)) return;
    const EdgeBlock edges = graph.incoming(range);
    for (NodeId node = range.begin; node < range.end; ++node) {
      if (!chosen(node)) continue;
      const auto sources = edges.neighbors(node - begin);
      const int loop = rules.self_loops && std::ranges::count(sources, node) == 0 ? 1 : 0;
      degrees.counts[node] = static_cast<uint32_t>(std::ssize(sources) + loop);
      if (!repeats && has_repeats(sources)) repeats = true;
      if (!rules.normalize) continue;
      const auto weights = edges.weights_of(node - begin);
      degrees.inverse_roots[node] = inverse_root(
          graph.weighted() ? std::accumulate(weights.begin(), weights.end(), 0.0) + loop
                           : degrees.counts[node]);
    }
  });
  degrees.distinct = !repeats;
  degrees.mean_log = mean_log_of(degrees.counts);
  return degrees;
}

float mean_log_of(const std::vector<uint32_t>& counts) {
  double logs = 0;
  for (const uint32_t count : counts) logs += std::log1p(static_cast<float>(count));
  return static_cast<float>(logs / static_cast<double>(std::max<size_t>(counts.size(), 1)));
}

}  // namespace hindsight
