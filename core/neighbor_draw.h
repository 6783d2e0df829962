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
    pick_candidates(Random(key.with(node)), picks);
    if (!loops) return;
    int64_t loop = listed > candidates() ? 0 : listed;
    while (loop < listed && sources[loop] != node) ++loop;
    for (int64_t i = 0; i < drawn(); ++i) picks[i] += picks[i] >= loop ? 1 : 0;
    picks[drawn()] = loop;
  }

 private:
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
      if (!replace && place < made && picks[place] == pick) {
        picks[made] = last;
        continue;
      }
      for (int64_t i = made; i > place; --i) picks[i] = picks[i - 1];
      picks[place] = pick;
    }
  }
};

}  // namespace hindsight
