#include <algorithm>
#include <bit>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/core/node_set.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

// A list travels as words: its length, its columns, any values, and any attributes.
void pack_list(const EdgeLists& lists, NodeId row, bool with_values, std::vector<int32_t>& words) {
  const EdgeId first = lists.edges.offsets[row];
  const EdgeId count = lists.edges.row_size(row);
  const auto add = [&](const auto& all, int64_t each) {
    for (const auto value : std::span(all).subspan(first * each, count * each))
      words.push_back(std::bit_cast<int32_t>(value));
  };
  words.push_back(static_cast<int32_t>(count));
  add(lists.edges.columns, 1);
  add(lists.edges.values, with_values ? 1 : 0);
  add(lists.attributes.values, lists.attributes.width);
}

void unpack_list(const int32_t* words, bool with_values, EdgeLists& lists) {
  const int64_t count = *words++;
  const auto take = [&]<typename T>(std::vector<T>& all, int64_t each) {
    for (int64_t i = 0; i < count * each; ++i) all.push_back(std::bit_cast<T>(*words++));
  };
  take(lists.edges.columns, 1);
  take(lists.edges.values, with_values ? 1 : 0);
  take(lists.attributes.values, lists.attributes.width);
  lists.edges.offsets.push_back(std::ssize(lists.edges.columns));
}

}  // namespace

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
  route.served = ranks_.together().exchange(wanted);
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

void fetch_lists(const Route& route, const EdgeLists& held, bool with_values, EdgeLists& lists) {
  Parcels<int32_t> sent;
  route.served.for_each([&](std::span<const NodeId> rows) {
    const int64_t before = std::ssize(sent.values);
    for (const NodeId row : rows) pack_list(held, row, with_values, sent.values);
    sent.counts.push_back(std::ssize(sent.values) - before);
  });
  const std::vector<int32_t> received = route.ranks.together().exchange(sent).values;
  std::vector<int32_t> own;
  for (const NodeId row : route.own_held) pack_list(held, row, with_values, own);

  const int64_t words_per_entry = (with_values ? 2 : 1) + held.attributes.width;
  std::vector<const int32_t*> starts(route.size);
  const auto find_starts = [&](const std::vector<NodeId>& rows, const int32_t* next) {
    for (const NodeId row : rows) {
      starts[row] = next;
      next += 1 + (*next * words_per_entry);
    }
  };
  find_starts(route.own_rows, own.data());
  find_starts(route.asked.values, received.data());
  for (const int32_t* words : starts) unpack_list(words, with_values, lists);
}

}  // namespace hindsight
