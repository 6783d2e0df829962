#pragma once

#include <cstdint>

#include <hindsight/core/ids.h>

namespace hindsight {

/// A subgraph's edges, grouped by one of their ends. Own nodes are numbered first, then the halo.
struct EdgeView {
  int64_t groups;
  const EdgeId* offsets;
  const NodeId* ends;    ///< Each entry's other end.
  const EdgeId* places;  ///< Each entry's place in Subgraph::sources(); null if that is its own.

  constexpr EdgeId place(EdgeId entry) const { return places != nullptr ? places[entry] : entry; }
};

}  // namespace hindsight
