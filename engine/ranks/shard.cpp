#include <algorithm>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/core/node_set.h>
#include <hindsight/engine/ranks/shard.h>

namespace hindsight {

Shard::Shard(Ranks ranks, std::vector<int32_t> owners)
    : ranks_(std::move(ranks)),
      rows_(checked_node_count(std::ssize(owners))),
      whereabouts_(std::move(owners)) {
  const int rank = ranks_.rank();
  for (int32_t& entry : whereabouts_) entry = entry == rank ? own_rows_++ : ~entry;
}

std::vector<NodeId> Shard::places_of(std::span<const NodeId> ids) const {
  std::vector<NodeId> places(ids.size());
  std::ranges::transform(ids, places.begin(), [&](NodeId id) { return place_of(id); });
  return places;
}

std::vector<NodeId> Shard::own_within(NodeRange ids) const {
  std::vector<NodeId> own;
  for (NodeId id = ids.begin; id < ids.end; ++id) {
    if (owns(id)) own.push_back(id);
  }
  return own;
}

std::shared_ptr<const Route> Shard::route(std::span<const NodeId> ids,
                                          const std::vector<bool>& known) const {
  Route route{.ranks = ranks_, .size = std::ssize(ids)};
  std::vector<std::vector<NodeId>> rows_from(ranks_.size());
  for (NodeId row = 0; row < route.size; ++row) {
    if (known.empty() || !known[row]) rows_from[owner_of(ids[row])].push_back(row);
  }
  route.own_rows = std::exchange(rows_from[ranks_.rank()], {});
  for (const std::vector<NodeId>& rows : rows_from) {
    route.asked.counts.push_back(std::ssize(rows));
    route.asked.values.insert(route.asked.values.end(), rows.begin(), rows.end());
  }
  Parcels<NodeId> wanted = route.asked;
  for (NodeId& row : wanted.values) row = ids[row];
  route.served = ranks_.exchange(wanted);
  for (const NodeId row : route.own_rows) route.own_held.push_back(ids[row]);

  // Both lists have ids so far, which become indices into their union.
  NodeSet held(own_rows_);
  for (const auto* list : {&route.own_held, &route.served.values}) {
    for (const NodeId id : *list) {
      if (id < 0 || id >= rows_ || !owns(id)) {
        throw Error("the ranks are out of step: one asked rank {} for row {}, which it lacks",
                    ranks_.rank(), id);
      }
      held.insert(place_of(id));
    }
  }
  held.number();
  route.places = held.members();
  route.held.resize(route.places.size());
  for (auto* list : {&route.own_held, &route.served.values}) {
    for (NodeId& entry : *list) {
      const NodeId id = std::exchange(entry, held.place_of(place_of(entry)));
      route.held[entry] = id;
    }
  }
  return std::make_shared<const Route>(std::move(route));
}

}  // namespace hindsight
