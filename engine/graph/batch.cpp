#include <algorithm>

#include <hindsight/engine/graph/batch.h>

namespace hindsight {

std::vector<int64_t> rows_among(const std::vector<NodeId>& nodes,
                                const std::vector<NodeRange>& batch) {
  std::vector<int64_t> rows;
  int64_t first_row = 0;
  auto node = nodes.begin();
  for (const NodeRange& range : batch) {
    node = std::lower_bound(node, nodes.end(), range.begin);
    for (; node != nodes.end() && *node < range.end; ++node) {
      rows.push_back(first_row + (*node - range.begin));
    }
    first_row += range.size();
  }
  return rows;
}

}  // namespace hindsight
