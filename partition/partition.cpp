#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/partition/blocks.h>
#include <hindsight/partition/checks.h>
#include <hindsight/partition/partition.h>

namespace hindsight {
namespace {

void check_parts(const Topology& graph, const std::vector<int32_t>& part_of) {
  if (std::ssize(part_of) != graph.num_nodes()) {
    throw InputError("make_partition: got a part for {} nodes, but the graph has {}",
                     part_of.size(), graph.num_nodes());
  }
  const auto negative = std::ranges::find_if(part_of, [](int32_t part) { return part < 0; });
  if (negative != part_of.end()) {
    throw InputError("make_partition: node {} is in part {}, but parts are numbered from 0",
                     negative - part_of.begin(), *negative);
  }
}

std::vector<int32_t> ranks_of(std::vector<int32_t> part_of) {
  std::vector<int32_t> used = part_of;
  std::ranges::sort(used);
  used.erase(std::ranges::unique(used).begin(), used.end());
  for (int32_t& part : part_of) {
    part = static_cast<int32_t>(std::ranges::lower_bound(used, part) - used.begin());
  }
  return part_of;
}

std::vector<std::atomic<bool>> read_by_another_part(const Topology& graph,
                                                    const std::vector<int32_t>& part_of,
                                                    const Reporter& reporter) {
  std::vector<std::atomic<bool>> read(graph.num_nodes());
  for_each_block(graph, [&](NodeRange range, const EdgeBlock& block) {
    parallel_for_rows(block.offsets, 1 << 16, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int32_t own = part_of[range.begin + row];
        for (const NodeId source : block.neighbors(row)) {
          if (part_of[source] != own) read[source].store(true, std::memory_order_relaxed);
        }
      }
    });
    reporter.progress("numbering nodes", range.end, graph.num_nodes());
  });
  return read;
}

Partition number_by_part(const Topology& graph, const std::vector<int32_t>& part_of, int32_t parts,
                         const Reporter& reporter) {
  const NodeId nodes = graph.num_nodes();
  const auto on_boundary = read_by_another_part(graph, part_of, reporter);
  Partition partition{.old_id = std::vector<NodeId>(nodes), .new_id = std::vector<NodeId>(nodes)};

  std::vector<NodeId> next(parts);
  for (const int32_t part : part_of) ++next[part];
  std::vector<NodeId>& offsets = partition.clusters.offsets;
  for (NodeId& place : next) {
    const NodeId size = std::exchange(place, offsets.back());
    if (size > 0) offsets.push_back(place + size);
  }
  for (const bool boundary : {true, false}) {
    for (NodeId node = 0; node < nodes; ++node) {
      if (on_boundary[node] != boundary) continue;
      partition.new_id[node] = next[part_of[node]]++;
      partition.old_id[partition.new_id[node]] = node;
    }
  }
  return partition;
}

}  // namespace

Partition make_partition(const Topology& graph, const std::vector<int32_t>& part_of,
                         const Reporter& reporter) {
  check_parts(graph, part_of);
  if (part_of.empty()) return {};
  const int32_t highest = std::ranges::max(part_of);
  if (highest < graph.num_nodes()) return number_by_part(graph, part_of, highest + 1, reporter);
  return number_by_part(graph, ranks_of(part_of), graph.num_nodes(), reporter);
}

Partition connected_components(const Topology& graph) {
  // Union-find with path halving, in which a set's root is its first node.
  std::vector<NodeId> parent(graph.num_nodes());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](NodeId node) {
    while (parent[node] != node) {
      parent[node] = parent[parent[node]];
      node = parent[node];
    }
    return node;
  };
  for_each_block(graph, [&](NodeRange range, const EdgeBlock& block) {
    for (NodeId node = range.begin; node < range.end; ++node) {
      NodeId mine = root(node);
      for (const NodeId source : block.neighbors(node - range.begin)) {
        const NodeId theirs = root(source);
        if (theirs == mine) continue;
        parent[std::max(mine, theirs)] = std::min(mine, theirs);
        mine = std::min(mine, theirs);
      }
    }
  });
  for (NodeId node = 0; node < graph.num_nodes(); ++node) parent[node] = root(node);
  return make_partition(graph, parent);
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
