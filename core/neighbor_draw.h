#pragma once

// Which neighbours a sample takes of one node. It is all constexpr, so that a GPU runs it too.

#include <cstdint>

#include <hindsight/core/ids.h>
#include <hindsight/core/random.h>

namespace hindsight {

/// How many of the `count` values, which do not fall, are below `bound`.
template <typename T>
constexpr int64_t count_below(const T* values, int64_t count, int64_t bound) {
  int64_t below = 0;
  while (below < count) {
    const int64_t middle = below + ((count - below) / 2);
    if (values[middle] < bound) {
      below = middle + 1;
    } else {
      count = middle;
    }
  }
  return below;
}

/// The draw of one hop at one node.
struct NeighborDraw {
  int64_t fanout;  ///< -1 for all.
  bool replace;
  bool shared;     ///< Whether nodes favour the same neighbours.
  bool loops;      ///< Whether the node keeps a loop, which is then not among those to draw from.
  int64_t degree;  ///< With that loop.

  constexpr int64_t candidates() const { return degree - (loops ? 1 : 0); }

  constexpr int64_t drawn() const {
    if (fanout < 0 || candidates() == 0) return candidates();
    return replace || fanout < candidates() ? fanout : candidates();
  }

  constexpr int64_t edges() const { return drawn() + (loops ? 1 : 0); }

  /// What a normalised weight is multiplied by to make up for the edges that are left out.
  constexpr float boost(int64_t edge) const {
    return edge < drawn() ? static_cast<float>(candidates()) / static_cast<float>(drawn()) : 1;
  }

  /// Writes `edges()` places among the node's `listed` in-neighbours: the drawn ones, which do not
  /// fall, and then the loop's. A loop that the graph lacks has the place `listed`.
  constexpr void pick(NodeId node, const NodeId* sources, int64_t listed, RandomKey key,
                      int64_t* picks) const {
    int64_t loop = listed > candidates() ? 0 : listed;
    while (loop < listed && sources[loop] != node) ++loop;
    const bool ranked = shared && !replace && drawn() < candidates() &&
                        pick_lowest_ranks(sources, listed, loop, key.with("ranks"), picks);
    if (!ranked) {
      pick_candidates(Random(key.with(node)), picks);
      for (int64_t i = 0; i < drawn(); ++i) picks[i] += picks[i] >= loop ? 1 : 0;
    }
    if (loops) picks[drawn()] = loop;
  }

 private:
  // Puts `value` among the first `count` of `values`, which do not fall.
  static constexpr void insert(int64_t value, int64_t* values, int64_t count) {
    for (; count > 0 && values[count - 1] > value; --count) values[count] = values[count - 1];
    values[count] = value;
  }

  // Each source has one random rank in a sample, whoever lists it. Copies of an edge would share
  // theirs and be drawn too seldom, so this gives up on a list that does not rise strictly.
  constexpr bool pick_lowest_ranks(const NodeId* sources, int64_t listed, int64_t loop,
                                   RandomKey ranks, int64_t* picks) const {
    constexpr uint64_t kPlace = UINT32_MAX;
    const int64_t count = drawn();
    int64_t made = 0;
    for (int64_t place = 0; place < listed; ++place) {
      if (place > 0 && sources[place] <= sources[place - 1]) return false;
      if (place == loop) continue;
      const auto entry = static_cast<int64_t>((ranks.with(sources[place]).bits() & ~kPlace) |
                                              static_cast<uint64_t>(place));
      if (made < count) {
        insert(entry, picks, made++);
      } else if (entry < picks[count - 1]) {
        insert(entry, picks, count - 1);
      }
    }
    for (int64_t i = 0; i < count; ++i)
      insert(static_cast<int64_t>(static_cast<uint64_t>(picks[i]) & kPlace), picks, i);
    return true;
  }

  // Without replacement it is Floyd's method, which costs nothing for the neighbours left out.
  constexpr void pick_candidates(Random random, int64_t* picks) const {
    const int64_t count = drawn();
    if (fanout < 0 || (!replace && count == candidates())) {
      for (int64_t i = 0; i < count; ++i) picks[i] = i;
      return;
    }
    for (int64_t made = 0; made < count; ++made) {
      const int64_t last = replace ? candidates() - 1 : candidates() - count + made;
      const int64_t pick = random.below(last + 1);
      const int64_t place = count_below(picks, made, pick);
      const bool taken = !replace && place < made && picks[place] == pick;
      insert(taken ? last : pick, picks, made);
    }
  }
};

}  // namespace hindsight
