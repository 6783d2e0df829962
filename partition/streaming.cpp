#include <algorithm>
#include <numeric>
#include <utility>

#include <hindsight/core/memory.h>
#include <hindsight/partition/coarse_graph.h>
#include <hindsight/partition/label_propagation.h>
#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/streaming.h>

namespace hindsight {
namespace {

constexpr std::string_view kGrouping = "grouping nodes";
constexpr std::string_view kRefining = "refining the parts";

constexpr int64_t kGroupsPerPart = 8;  // At least: heavier groups could not be balanced.
constexpr int kGroupingPasses = 5;
constexpr int kRefiningPasses = 6;

int32_t heaviest_group(int64_t nodes, int64_t parts) {
  return static_cast<int32_t>(std::max<int64_t>(1, nodes / (parts * kGroupsPerPart)));
}

SizeLimits part_limits(int64_t nodes, int64_t parts) {
  const int64_t most = std::max((nodes + parts - 1) / parts, nodes * 103 / (parts * 100));
  return {.least = static_cast<int32_t>(std::max<int64_t>(1, nodes * 3 / (parts * 4))),
          .most = static_cast<int32_t>(std::min(most, nodes))};
}

bool has_settled(const LabelPropagation::Outcome& outcome) {
  return outcome.forced == 0 && outcome.gain * 500 <= outcome.cut;
}

std::vector<int32_t> find_groups(const RowPass& pass, NodeId nodes,
                                 std::span<const int32_t> node_weights, int32_t heaviest,
                                 RandomKey key) {
  std::vector<int32_t> alone(nodes);
  std::iota(alone.begin(), alone.end(), 0);
  if (heaviest == 1) return alone;
  LabelPropagation groups(std::move(alone), nodes, node_weights, key);
  for (int round = 0; round < kGroupingPasses; ++round) {
    if (has_settled(groups.sweep(pass, {.most = heaviest}))) break;
  }
  return std::move(groups).labels();
}

enum class Packing : uint8_t { kSiblings, kAny };

// For what label propagation cannot join: the leaves of a hub, and small components. Siblings,
// which have the same strongest neighbour or none, are packed together. With kAny, a pack that has
// room takes others too, so that two packs in a row always weigh over `heaviest`.
std::vector<int32_t> pack_groups(const CoarseGraph& graph, int64_t heaviest, Packing packing) {
  std::vector<std::pair<NodeId, NodeId>> by_neighbor(graph.num_nodes());
  for (NodeId node = 0; node < graph.num_nodes(); ++node) {
    const WeightedRow row = graph.row(node);
    const auto strongest = std::ranges::max_element(row.edge_weights) - row.edge_weights.begin();
    by_neighbor[node] = {row.neighbors.empty() ? -1 : row.neighbors[strongest], node};
  }
  std::ranges::sort(by_neighbor);

  std::vector<int32_t> pack_of(graph.num_nodes());
  NodeId pack = 0;
  NodeId shared_neighbor = -1;
  int64_t weight = heaviest;
  for (const auto& [neighbor, node] : by_neighbor) {
    weight += graph.node_weights[node];
    if (weight > heaviest || (packing == Packing::kSiblings && neighbor != shared_neighbor)) {
      shared_neighbor = neighbor;
      pack = node;
      weight = graph.node_weights[node];
    }
    pack_of[node] = pack;
  }
  return pack_of;
}

struct Coarsening {
  std::vector<int32_t> group_of;
  CoarseGraph graph;
};

Coarsening coarsen(const RowPass& pass, NodeId nodes, int32_t heaviest, CoarseLimits limits,
                   RandomKey key, const Reporter& reporter) {
  std::vector<int32_t> group_of = find_groups(pass, nodes, {}, heaviest, key.with("groups"));
  NodeId groups = close_gaps(group_of);
  const auto heaviest_pack = std::min<int64_t>(heaviest, (2 * (nodes / limits.nodes)) + 2);
  for (bool packed = false;;) {
    release_free_heap();
    key = key.with("level");
    // Each level samples the input afresh, and so sees more of the edges that are still cut.
    CoarseGraph graph = contract(pass, group_of, groups, limits.edges, key.with("sample"));
    if (groups <= limits.nodes || packed) return {std::move(group_of), std::move(graph)};

    const auto stalled = [&] { return groups > limits.nodes && groups > graph.num_nodes() * 0.75; };
    std::vector<int32_t> merged = find_groups(rows_of(graph, reporter, kGrouping), groups,
                                              graph.node_weights, heaviest, key.with("groups"));
    groups = close_gaps(merged);
    for (const Packing packing : {Packing::kSiblings, Packing::kAny}) {
      if (!stalled()) break;
      merged = pack_groups(graph, heaviest_pack, packing);
      groups = close_gaps(merged);
      packed = packing == Packing::kAny;
    }
    for (int32_t& group : group_of) group = merged[group];
  }
}

std::vector<int32_t> cut_coarse_graph(const CoarseGraph& graph, int32_t parts, SizeLimits sizes,
                                      RandomKey key, const Reporter& reporter) {
  LabelPropagation cut(bisect_recursively(graph, parts, sizes.most, key.with("halves"), reporter),
                       parts, graph.node_weights, key.with("moves"));
  for (int round = 0; round < kRefiningPasses; ++round) {
    if (has_settled(cut.sweep_and_shed(rows_of(graph, reporter, kRefining), sizes))) break;
  }
  return std::move(cut).labels();
}

}  // namespace

CoarseLimits coarse_limits(int64_t nodes, int64_t parts) {
  const int64_t packs = std::min(nodes, (2 * nodes / heaviest_group(nodes, parts)) + 1);
  return {.nodes = std::max({int64_t{1} << 16, nodes / 64, packs}),
          .edges = std::max(int64_t{1} << 20, nodes / 4)};
}

std::vector<int32_t> streaming_parts(const Topology& graph, int32_t parts, uint64_t seed,
                                     CoarseLimits limits, const Reporter& reporter) {
  const NodeId nodes = graph.num_nodes();
  if (parts == 1) return std::vector<int32_t>(nodes);
  const RandomKey key = RandomKey(seed).with("streaming");
  const SizeLimits sizes = part_limits(nodes, parts);

  Coarsening coarse = coarsen(rows_of(graph, reporter, kGrouping), nodes,
                              heaviest_group(nodes, parts), limits, key, reporter);
  const std::vector<int32_t> part_of_group =
      cut_coarse_graph(std::exchange(coarse.graph, {}), parts, sizes, key, reporter);
  for (int32_t& group : coarse.group_of) group = part_of_group[group];
  release_free_heap();

  LabelPropagation cut(std::move(coarse.group_of), parts, {}, key.with("refine"));
  for (int round = 0; round < kRefiningPasses; ++round) {
    if (has_settled(cut.sweep_and_balance(rows_of(graph, reporter, kRefining), sizes))) break;
  }
  return std::move(cut).labels();
}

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
