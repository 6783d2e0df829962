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
