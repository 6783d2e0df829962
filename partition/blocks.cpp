#include <algorithm>
#include <utility>
#include <vector>

#include <hindsight/partition/blocks.h>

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

void for_each_block(const Topology& graph,
                    const std::function<void(NodeRange, const EdgeBlock&)>& visit) {
  // Degrees are unknown until they are read, so a range grows slowly, and never very long.
  constexpr int64_t kLongestRange = 1 << 14;
  const NodeId nodes = graph.num_nodes();
  int64_t length = 16;
  for (NodeId begin = 0; begin < nodes;) {
    const NodeRange range{begin, static_cast<NodeId>(std::min<int64_t>(begin + length, nodes))};
    const EdgeBlock block = graph.incoming(range);
    visit(range, block);
    const int64_t fitting = length * kEdgesPerBlock / (std::ssize(block.sources) + 1);
    length = std::clamp<int64_t>(fitting, 1, std::min(2 * length, kLongestRange));
    begin = range.end;
  }
}

EdgeId count_edges(const Topology& graph) {
  EdgeId edges = 0;
  for_each_block(graph,
                 [&](NodeRange, const EdgeBlock& block) { edges += std::ssize(block.sources); });
  return edges;
}

Graph load_unweighted(const Topology& graph) {
  std::vector<EdgeId> offsets(int64_t{graph.num_nodes()} + 1);
  std::vector<NodeId> sources;
  sources.reserve(count_edges(graph));
  for_each_block(graph, [&](NodeRange range, const EdgeBlock& block) {
    const EdgeId shift = std::ssize(sources) - block.offsets[0];
    for (NodeId row = 1; row <= range.size(); ++row) {
      offsets[range.begin + row] = block.offsets[row] + shift;
    }
    sources.insert(sources.end(), block.sources.begin(), block.sources.end());
  });
  return {std::move(offsets), std::move(sources)};
}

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
