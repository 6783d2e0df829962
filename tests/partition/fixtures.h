#pragma once

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include <hindsight/partition/partition.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {

/// The directed graph with these (source, target) edges.
inline Graph graph_of(NodeId nodes, const std::vector<std::pair<NodeId, NodeId>>& edges) {
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  for (const auto& [source, target] : edges) {
    sources.push_back(source);
    targets.push_back(target);
  }
  return build_graph(nodes, EdgeChunk{sources, targets});
}

/// Directed or not, weighted or not, with a hub or not: eight consecutive seeds cover every kind.
inline Graph varied_graph(uint64_t seed) {
  return random_graph(
      seed, {.directed = (seed & 1U) != 0, .weighted = (seed & 2U) != 0, .hub = (seed & 4U) != 0});
}

/// Indexed by old id.
inline std::vector<int32_t> cluster_of_each_node(const Partition& partition) {
  std::vector<int32_t> cluster_of(partition.old_id.size());
  for (int32_t cluster = 0; cluster < partition.clusters.count(); ++cluster) {
    const NodeRange nodes = partition.clusters.nodes(cluster);
    for (NodeId node = nodes.begin; node < nodes.end; ++node) {
      cluster_of[partition.old_id[node]] = cluster;
    }
  }
  return cluster_of;
}

/// Checks everything that Partition's documentation promises.
inline void expect_sound(const Graph& graph, const Partition& partition) {
  ASSERT_EQ(partition.clusters.num_nodes(), graph.num_nodes());
  ASSERT_EQ(std::ssize(partition.old_id), graph.num_nodes());
  for (int32_t cluster = 0; cluster < partition.clusters.count(); ++cluster) {
    EXPECT_GT(partition.clusters.nodes(cluster).size(), 0);
  }

  const std::vector<int32_t> cluster_of = cluster_of_each_node(partition);
  std::vector<bool> interior(graph.num_nodes(), true);
  for (NodeId node = 0; node < graph.num_nodes(); ++node) {
    EXPECT_EQ(partition.old_id.at(partition.new_id.at(node)), node);
    for (const NodeId source : graph.neighbors(node)) {
      if (cluster_of[source] != cluster_of[node]) interior[source] = false;
    }
  }
  EXPECT_TRUE(std::ranges::is_sorted(partition.old_id, {}, [&](NodeId node) {
    return std::tuple<int32_t, bool, NodeId>(cluster_of[node], interior[node], node);
  }));
}

inline bool same_partition(const Partition& one, const Partition& other) {
  return one.clusters.offsets == other.clusters.offsets && one.old_id == other.old_id &&
         one.new_id == other.new_id;
}

inline PartitionStats stats_of(const Graph& graph, const Partition& partition) {
  return partition_stats(permute(graph, partition), partition.clusters);
}

}  // namespace hindsight::test
