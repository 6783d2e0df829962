#include <algorithm>
#include <vector>

#include <hindsight/partition/blocks.h>
#include <hindsight/partition/rows.h>

namespace hindsight {
namespace {

std::span<const NodeId> simple_row(NodeId node, std::span<const NodeId> row,
                                   std::vector<NodeId>& scratch) {
  int64_t faults = std::ranges::count(row, node);
  for (size_t i = 1; i < row.size(); ++i) faults += row[i] == row[i - 1] ? 1 : 0;
  if (faults == 0) return row;
  scratch.assign(row.begin(), row.end());
  scratch.erase(std::ranges::unique(scratch).begin(), scratch.end());
  std::erase(scratch, node);
  return scratch;
}

}  // namespace

RowPass rows_of(const Topology& graph, const Reporter& reporter, std::string_view task) {
  return [&graph, &reporter, task](const RowVisitor& visit) {
    std::vector<NodeId> scratch;
    for_each_block(graph, [&](NodeRange range, const EdgeBlock& block) {
      for (NodeId node = range.begin; node < range.end; ++node) {
        visit({.node = node,
               .neighbors = simple_row(node, block.neighbors(node - range.begin), scratch)});
      }
      reporter.progress(task, range.end, graph.num_nodes());
    });
  };
}

}  // namespace hindsight
