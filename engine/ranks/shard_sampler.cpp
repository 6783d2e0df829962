#include <algorithm>

#include <hindsight/core/node_set.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/engine/ranks/shard_sampler.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

std::vector<NodeId> part_of_seeds(const Shard& nodes, std::vector<NodeId> seeds, bool mixed) {
  if (!mixed)
    std::ranges::sort(seeds, {},
                      [&](NodeId seed) { return std::pair{nodes.owner_of(seed), seed}; });
  const auto start_of = [&](int rank) {
    return seeds.begin() + (std::ssize(seeds) * rank / nodes.ranks().size());
  };
  std::vector<NodeId> part(start_of(nodes.ranks().rank()), start_of(nodes.ranks().rank() + 1));
  std::ranges::sort(part);
  return part;
}

Sample induced_part(const NeighborSampler& sampler, const Shard& nodes,
                    std::span<const NodeId> seeds, const std::vector<NodeId>& drawn) {
  NodeSet all(nodes.rows());
  for (const NodeId node : nodes.ranks().together().gather(drawn).values) all.insert(node);
  const std::vector<NodeId> members = all.members();
  const auto route = nodes.route(members);
  EdgeLists lists = sampler.no_lists();
  fetch_lists(*route, sampler.edges_from(members, route->held), sampler.weighted(), lists);
  return sampler.induce(seeds, members, std::move(lists));
}

}  // namespace

Sample sample_part(const NeighborSampler& sampler, const Shard& nodes, std::vector<NodeId> seeds,
                   RandomKey key, bool mixed) {
  seeds = part_of_seeds(nodes, std::move(seeds), mixed);
  if (!nodes.divided()) return sampler.sample(seeds, key);
  // A node's fan-out is that of the hop in which any rank first reaches it.
  std::vector<NodeSet> reached;
  const auto first_hop = [&](NodeId node) {
    const auto has_it = [&](const NodeSet& hop) { return hop.contains(nodes.place_of(node)); };
    return std::ranges::find_if(reached, has_it) - reached.begin();
  };
  Sample sample =
      sampler.expand(seeds, [&](std::span<const NodeId> targets, int64_t, EdgeLists& lists) {
        const auto route = nodes.route(targets);
        reached.emplace_back(nodes.own_rows());
        for (const NodeId place : route->places) reached.back().insert(place);
        EdgeLists held = sampler.no_lists();
        sampler.draw(route->held, first_hop, key, held);
        fetch_lists(*route, held, sampler.weighs_draws(), lists);
      });
  if (!sampler.options().induced) return sample;
  return induced_part(sampler, nodes, seeds, sample.rising);
}

}  // namespace hindsight
