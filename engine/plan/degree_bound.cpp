#include <algorithm>
#include <numeric>

#include <hindsight/core/progress.h>
#include <hindsight/engine/plan/degree_bound.h>

namespace hindsight {

// In a large graph several nodes share a counter, which can only raise the bound.
std::function<EdgeId(int64_t nodes)> most_edges_of(const GraphSource& source, EdgeId stored_edges,
                                                   const Reporter& reporter) {
  constexpr size_t kMostCounters = size_t{1} << 20U;
  const auto counts =
      std::make_shared<std::vector<EdgeId>>(std::min<size_t>(source.num_nodes, kMostCounters));
  const auto count = [&](std::span<const NodeId> ends) {
    for (const NodeId node : ends) ++(*counts)[static_cast<size_t>(node) % counts->size()];
  };
  Progress progress(reporter, "counting edges", source.listed_edges);
  source.edges([&](const EdgeChunk& edges) {
    count(edges.targets);
    if (stored_edges > source.listed_edges) count(edges.sources);
    progress.advance(std::ssize(edges.targets));
  });
  progress.finish();
  std::ranges::sort(*counts, std::greater());
  std::partial_sum(counts->begin(), counts->end(), counts->begin());
  return [counts](int64_t nodes) {
    return (*counts)[std::clamp<int64_t>(nodes, 1, std::ssize(*counts)) - 1];
  };
}

}  // namespace hindsight
