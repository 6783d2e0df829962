#include <stdexcept>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/graph.h>
#include <hindsight/io/cache/cache.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/partition/blocks.h>
#include <hindsight/partition/cache_entry.h>
#include <hindsight/partition/checks.h>
#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/partition.h>
#include <hindsight/partition/propagation.h>
#include <hindsight/partition/streaming.h>

namespace hindsight {
namespace {

std::vector<int32_t> cached_metis_parts(const Graph& graph, int32_t parts,
                                        const PartitionOptions& options) {
  const Reporter& reporter = options.reporter;
  const std::filesystem::path root = options.cache_dir.empty() ? cache_folder() : options.cache_dir;
  if (root.empty()) {
    reporter.notice("the partition is not cached, since HOME is not set; set HINDSIGHT_CACHE");
    return metis_parts(graph, parts, options.seed, reporter);
  }

  const CacheEntry entry(root / kCachedPartitions, graph, parts, options.seed);
  make_cache_private(root);
  const auto use = use_cached(entry.path());
  CacheEntry::Contents found = entry.read();
  if (!found.part_of.empty()) {
    reporter.notice(fmt::format("using the cached partition {}", entry.path().string()));
    return std::move(found.part_of);
  }
  if (!found.fault.empty()) {
    reporter.notice(fmt::format("the cached partition {} {}, so it is computed again",
                                entry.path().string(), found.fault));
  }

  std::vector<int32_t> part_of = metis_parts(graph, parts, options.seed, reporter);
  try {
    if (const auto error = open_cache_folder(root / kCachedPartitions))
      throw std::system_error(error);
    entry.write(part_of);
  } catch (const std::runtime_error& error) {
    reporter.notice(fmt::format(
        "the partition is not cached ({}); set HINDSIGHT_CACHE to a folder that you can write to",
        error.what()));
  }
  const auto use_of_new = use_cached(entry.path());
  trim_cache(root, reporter);
  return part_of;
}

Partition cut_with_metis(const Graph& graph, int32_t parts, const PartitionOptions& options) {
  if (!options.cache || !needs_metis(graph, parts)) {
    return metis(graph, parts, options.seed, options.reporter);
  }
  return partition_of_metis_parts(graph, cached_metis_parts(graph, parts, options), parts,
                                  options.reporter);
}

std::shared_ptr<const Topology> both_ways(const Topology& graph, const PartitionOptions& options) {
  if (options.undirected) return options.undirected();
  if (const auto* in_ram = dynamic_cast<const Graph*>(&graph)) {
    return std::make_shared<Graph>(to_simple(*in_ram));
  }
  return std::make_shared<Graph>(to_simple(load_unweighted(graph)));
}

Partition cut_by_streaming(const Topology& graph, int32_t parts, const PartitionOptions& options) {
  const bool propagates = options.method == Partitioner::kPropagation;
  options.reporter.notice(fmt::format(
      "{} is cutting {} nodes into {} parts",
      propagates ? "label propagation" : "the streaming partitioner", graph.num_nodes(), parts));
  const auto cut = [&](const Topology& symmetric) {
    if (propagates) return propagation_parts(symmetric, parts, options.seed, options.reporter);
    return streaming_parts(symmetric, parts, options.seed, coarse_limits(graph.num_nodes(), parts),
                           options.reporter);
  };
  std::vector<int32_t> part_of = graph.symmetric() ? cut(graph) : cut(*both_ways(graph, options));
  shuffle_parts(part_of, parts);
  return make_partition(graph, part_of, options.reporter);
}

}  // namespace

Partition partition_graph(const Topology& graph, const PartitionOptions& options) {
  const int32_t parts = usable_parts(graph, options.parts, options.reporter);
  if (options.method == Partitioner::kRandom || parts == 1) {
    return random_parts(graph, parts, options.seed);
  }
  if (options.method == Partitioner::kStreaming || options.method == Partitioner::kPropagation)
    return cut_by_streaming(graph, parts, options);

  const EdgeId edges = count_edges(graph);
  if (options.method == Partitioner::kAuto &&
      !metis_can_index(graph.symmetric() ? edges : 2 * edges)) {
    return cut_by_streaming(graph, parts, options);
  }
  if (const auto* in_ram = dynamic_cast<const Graph*>(&graph)) {
    return cut_with_metis(*in_ram, parts, options);
  }
  check_metis_can_index(edges);
  return cut_with_metis(load_unweighted(graph), parts, options);
}

}  // namespace hindsight
