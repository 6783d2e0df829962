#include <bit>

#include <hindsight/engine/ranks/list_exchange.h>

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

void fetch_lists(const Route& route, const EdgeLists& held, bool with_values, EdgeLists& lists) {
  Parcels<int32_t> sent;
  route.served.for_each([&](std::span<const NodeId> rows) {
    const int64_t before = std::ssize(sent.values);
    for (const NodeId row : rows) pack_list(held, row, with_values, sent.values);
    sent.counts.push_back(std::ssize(sent.values) - before);
  });
  const std::vector<int32_t> received = route.ranks.exchange(sent).values;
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
