#include <algorithm>
#include <numeric>

#include <hindsight/partition/label_propagation.h>
#include <hindsight/partition/propagation.h>

namespace hindsight {
namespace {

std::vector<int32_t> propagated(std::vector<int32_t> labels, int32_t count, const RowPass& pass,
                                SizeLimits limits, RandomKey key) {
  constexpr int kPasses = 3;
  LabelPropagation propagation(std::move(labels), count, {}, key);
  for (int round = 0; round < kPasses; ++round) propagation.sweep(pass, limits);
  return std::move(propagation).labels();
}

// An order in which the nodes of a small group follow each other, as do the groups of a region.
std::vector<NodeId> order_by_groups(const RowPass& pass, NodeId nodes, int32_t group_nodes,
                                    RandomKey key) {
  constexpr int64_t kGroupsPerRegion = 16;
  std::vector<NodeId> order(nodes);
  std::iota(order.begin(), order.end(), 0);
  const auto groups = propagated(order, nodes, pass, {.most = group_nodes}, key.with("groups"));
  const auto most = static_cast<int32_t>(std::min<int64_t>(kGroupsPerRegion * group_nodes, nodes));
  const auto regions = propagated(groups, nodes, pass, {.most = most}, key.with("regions"));
  std::ranges::sort(order, {},
                    [&](NodeId node) { return std::tuple{regions[node], groups[node], node}; });
  return order;
}

}  // namespace

std::vector<int32_t> propagation_parts(const Topology& graph, int32_t parts, uint64_t seed,
                                       const Reporter& reporter) {
  const NodeId nodes = graph.num_nodes();
  const RandomKey key = RandomKey(seed).with("propagation");
  const RowPass pass = rows_of(graph, reporter, "grouping nodes");
  const int32_t mean = ((nodes - 1) / parts) + 1;
  std::vector<int32_t> part_of(nodes);
  int64_t place = 0;
  for (const NodeId node : order_by_groups(pass, nodes, mean, key))
    part_of[node] = static_cast<int32_t>(place++ * parts / nodes);
  return propagated(std::move(part_of), parts, pass,
                    {.least = std::max(nodes / parts / 4 * 3, 1), .most = mean + (mean / 10)},
                    key.with("borders"));
}

}  // namespace hindsight
