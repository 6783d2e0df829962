#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/core/error.h>
#include <hindsight/partition/blocks.h>
#include <hindsight/partition/checks.h>
#include <hindsight/partition/partition.h>

namespace hindsight {
namespace {

double ratio_or_zero(int64_t part, int64_t whole) {
  return whole == 0 ? 0.0 : static_cast<double>(part) / static_cast<double>(whole);
}

struct CutCounts {
  static constexpr int32_t kUnread = -1;

  CutCounts(NodeId nodes, int32_t parts) : cut(parts), halo(parts), last_reader(nodes, kUnread) {}

  // All that one cluster reads from outside must come before the next cluster's.
  void add_to_halo(int32_t cluster, std::span<const NodeId> sources) {
    NodeId added = 0;
    for (const NodeId source : sources) {
      added += static_cast<NodeId>(last_reader[source] != cluster);
      last_reader[source] = cluster;
    }
    halo[cluster] += added;
  }

  EdgeId edges = 0;         // Without loops.
  std::vector<EdgeId> cut;  // Into each cluster.
  std::vector<NodeId> halo;
  std::vector<int32_t> last_reader;
};

PartitionStats summarize(const CutCounts& counts, const Clusters& clusters) {
  const NodeId nodes = clusters.num_nodes();
  PartitionStats stats{.parts = clusters.count(), .smallest = nodes};
  int64_t halo_nodes = 0;
  for (int32_t cluster = 0; cluster < stats.parts; ++cluster) {
    stats.cut_edges += counts.cut[cluster];
    halo_nodes += counts.halo[cluster];
    stats.max_halo = std::max(stats.max_halo, counts.halo[cluster]);
    stats.smallest = std::min(stats.smallest, clusters.nodes(cluster).size());
    stats.largest = std::max(stats.largest, clusters.nodes(cluster).size());
  }
  stats.edge_cut = ratio_or_zero(stats.cut_edges, counts.edges);
  stats.mean_halo = ratio_or_zero(halo_nodes, stats.parts);
  stats.halo_ratio = ratio_or_zero(halo_nodes, nodes);
  stats.boundary =
      ratio_or_zero(nodes - std::ranges::count(counts.last_reader, CutCounts::kUnread), nodes);
  stats.balance = ratio_or_zero(int64_t{stats.largest} * stats.parts, nodes);
  return stats;
}

template <typename Visit>
void for_each_edge_but_loops(const Topology& graph, const Visit& visit) {
  for_each_block(graph, [&](NodeRange range, const EdgeBlock& block) {
    for (NodeId target = range.begin; target < range.end; ++target) {
      for (const NodeId source : block.neighbors(target - range.begin)) {
        if (source != target) visit(source, target);
      }
    }
  });
}

// In a symmetric graph, a node's own row names the clusters that read it.
void count_symmetric_halos(const Topology& graph, std::span<const int32_t> cluster_of,
                           CutCounts& counts) {
  std::vector<NodeId> last_read(counts.halo.size(), -1);
  for_each_edge_but_loops(graph, [&](NodeId neighbor, NodeId node) {
    ++counts.edges;
    const int32_t reader = cluster_of[neighbor];
    if (reader == cluster_of[node]) return;
    ++counts.cut[reader];
    if (last_read[reader] != node) ++counts.halo[reader];
    last_read[reader] = node;
    counts.last_reader[node] = reader;
  });
}

// One pass for the clusters `first` to `last - 1`. The first is counted at once, so it may be of
// any size; what the others read is kept until the pass is over.
void count_some_halos(const Topology& graph, std::span<const int32_t> cluster_of, int32_t first,
                      int32_t last, CutCounts& counts) {
  std::vector<std::vector<NodeId>> read(last - first);
  for (int32_t cluster = first + 1; cluster < last; ++cluster) {
    read[cluster - first].reserve(counts.cut[cluster]);
  }
  for_each_edge_but_loops(graph, [&](NodeId source, NodeId target) {
    const int32_t reader = cluster_of[target];
    if (reader < first || reader >= last || reader == cluster_of[source]) return;
    if (reader == first) {
      counts.add_to_halo(first, std::span(&source, 1));
    } else {
      read[reader - first].push_back(source);
    }
  });
  for (int32_t cluster = first + 1; cluster < last; ++cluster) {
    counts.add_to_halo(cluster, read[cluster - first]);
  }
}

void count_directed_halos(const Topology& graph, std::span<const int32_t> cluster_of,
                          CutCounts& counts) {
  for_each_edge_but_loops(graph, [&](NodeId source, NodeId target) {
    ++counts.edges;
    if (cluster_of[source] != cluster_of[target]) ++counts.cut[cluster_of[target]];
  });
  const EdgeId most_kept = std::max(kEdgesPerBlock, EdgeId{4} * graph.num_nodes());
  const auto parts = static_cast<int32_t>(counts.cut.size());
  for (int32_t first = 0; first < parts;) {
    int32_t last = first + 1;
    for (EdgeId kept = 0; last < parts && kept + counts.cut[last] <= most_kept; ++last) {
      kept += counts.cut[last];
    }
    count_some_halos(graph, cluster_of, first, last, counts);
    first = last;
  }
}

// Without a branch, which would be mispredicted at every cut edge.
std::span<const NodeId> sources_outside(NodeRange own, std::span<const NodeId> sources,
                                        std::vector<NodeId>& scratch) {
  if (scratch.size() < sources.size()) scratch.resize(sources.size());
  const auto size = static_cast<uint32_t>(own.size());
  size_t count = 0;
  for (const NodeId source : sources) {
    scratch[count] = source;
    const auto place = static_cast<uint32_t>(source - own.begin);
    count += static_cast<size_t>(place >= size);
  }
  return std::span(scratch).first(count);
}

}  // namespace

PartitionStats partition_stats(const Topology& original, const Partition& partition) {
  const NodeId nodes = original.num_nodes();
  check_partition(partition, nodes);
  const Clusters& clusters = partition.clusters;
  std::vector<int32_t> cluster_of(nodes);
  for (int32_t cluster = 0; cluster < clusters.count(); ++cluster) {
    const NodeRange own = clusters.nodes(cluster);
    for (NodeId node = own.begin; node < own.end; ++node) {
      cluster_of[partition.old_id[node]] = cluster;
    }
  }
  CutCounts counts(nodes, clusters.count());
  if (original.symmetric()) {
    count_symmetric_halos(original, cluster_of, counts);
  } else {
    count_directed_halos(original, cluster_of, counts);
  }
  return summarize(counts, clusters);
}

PartitionStats partition_stats(const Topology& permuted, const Clusters& clusters) {
  check_clusters(clusters, permuted.num_nodes());
  CutCounts counts(permuted.num_nodes(), clusters.count());
  std::vector<NodeId> scratch;
  int32_t cluster = 0;
  for_each_block(permuted, [&](NodeRange range, const EdgeBlock& block) {
    counts.edges += std::ssize(block.sources);
    for (NodeId node = range.begin; node < range.end; ++node) {
      counts.edges -= std::ranges::count(block.neighbors(node - range.begin), node);
    }
    for (NodeId begin = range.begin; begin < range.end;) {
      const NodeRange own = clusters.nodes(cluster);
      const NodeId end = std::min(own.end, range.end);
      const auto sources = block.slice(begin - range.begin, end - begin).sources;
      const std::span<const NodeId> outside = sources_outside(own, sources, scratch);
      counts.cut[cluster] += std::ssize(outside);
      counts.add_to_halo(cluster, outside);
      if (end == own.end) ++cluster;
      begin = end;
    }
  });
  return summarize(counts, clusters);
}

}  // namespace hindsight
