#include <algorithm>
#include <functional>

#include <hindsight/core/error.h>
#include <hindsight/partition/checks.h>

namespace hindsight {

int32_t usable_parts(const Topology& graph, int64_t parts, const Reporter& reporter) {
  if (parts < 1) throw InputError("parts must be at least 1, got {}", parts);
  const NodeId most = std::max(graph.num_nodes(), 1);
  if (parts <= most) return static_cast<int32_t>(parts);
  reporter.notice(fmt::format("the graph has only {} nodes, so parts is lowered from {} to {}",
                              graph.num_nodes(), parts, most));
  return most;
}

void check_clusters(const Clusters& clusters, NodeId num_nodes) {
  const std::vector<NodeId>& offsets = clusters.offsets;
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != num_nodes ||
      std::ranges::adjacent_find(offsets, std::greater_equal()) != offsets.end()) {
    throw InputError("the partition's cluster offsets must rise from 0 to {}; use make_partition",
                     num_nodes);
  }
}

void check_partition(const Partition& partition, NodeId num_nodes) {
  if (std::ssize(partition.old_id) != num_nodes || std::ssize(partition.new_id) != num_nodes) {
    throw InputError("the partition numbers {} nodes, but the graph has {}; partition this graph",
                     partition.old_id.size(), num_nodes);
  }
  check_clusters(partition.clusters, num_nodes);
  for (NodeId node = 0; node < num_nodes; ++node) {
    const NodeId old = partition.old_id[node];
    if (old < 0 || old >= num_nodes || partition.new_id[old] != node) {
      throw InputError(
          "the partition's new_id is not the inverse of its old_id at node {}; use make_partition",
          node);
    }
  }
}

}  // namespace hindsight
