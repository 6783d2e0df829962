#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include <hindsight/engine/graph/batch.h>

namespace hindsight {

/// The lookup of `rows`, which may repeat, and are negative for none. It reads no value yet.
inline LearnedRows lookup_of(std::vector<NodeId> rows) {
  std::vector<NodeId> ids = rows;
  std::erase_if(ids, [](NodeId row) { return row < 0; });
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  for (NodeId& row : rows) {
    row = static_cast<NodeId>((row < 0 ? ids.end() : std::ranges::lower_bound(ids, row)) -
                              ids.begin());
  }
  return {.ids = std::make_shared<const std::vector<NodeId>>(std::move(ids)),
          .places = std::make_shared<const std::vector<NodeId>>(std::move(rows))};
}

}  // namespace hindsight
