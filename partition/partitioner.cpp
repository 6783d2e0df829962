#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/random.h>
#include <hindsight/io/cache/cache.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/partition/blocks.h>
#include <hindsight/partition/cache_entry.h>
#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/partition.h>
#include <hindsight/partition/streaming.h>

namespace hindsight {
namespace {

// `parts`, lowered with a notice to the number of nodes.
int32_t usable_parts(const Topology& graph, int64_t parts, const Reporter& reporter) {
  if (parts < 1) throw InputError("parts must be at least 1, got {}", parts);
  const NodeId most = std::max(graph.num_nodes(), 1);
  if (parts <= most) return static_cast<int32_t>(parts);
  reporter.notice(fmt::format("the graph has only {} nodes, so parts is lowered from {} to {}",
                              graph.num_nodes(), parts, most));
  return most;
}

// Renumbers the `parts` in a fixed order that looks random; metis() says why.
void shuffle_parts(std::vector<int32_t>& part_of, int32_t parts) {
  std::vector<int32_t> number(parts);
  std::iota(number.begin(), number.end(), 0);
  Random(RandomKey(0).with("cluster order")).shuffle(number);
  for (int32_t& part : part_of) part = number[part];
}

// What `cut` gives, which is known by the name of its `method`.
std::vector<int32_t> cached_parts(const Graph& graph, int32_t parts,
                                  const PartitionOptions& options, std::string_view method,
                                  const std::function<std::vector<int32_t>()>& cut) {
  const Reporter& reporter = options.reporter;
  const std::filesystem::path root = options.cache_dir.empty() ? cache_folder() : options.cache_dir;
  if (root.empty()) {
    reporter.notice("the partition is not cached, since HOME is not set; set HINDSIGHT_CACHE");
    return cut();
  }

  const CacheEntry entry(root / kCachedPartitions, graph, parts, options.seed, method);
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

  std::vector<int32_t> part_of = cut();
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
  const auto cut = [&] { return metis_parts(graph, parts, options.seed, options.reporter); };
  std::vector<int32_t> part_of =
      options.cache && needs_metis(graph, parts)
          ? cached_parts(graph, parts, options, fmt::format("METIS {}", metis_version()), cut)
          : cut();
  shuffle_parts(part_of, parts);
  Partition partition = make_partition(graph, part_of);
  const int32_t clusters = partition.clusters.count();
  if (clusters > 0 && clusters < parts) {
    options.reporter.notice(fmt::format("METIS left {} of {} parts empty, so there are {} clusters",
                                        parts - clusters, parts, clusters));
  }
  return partition;
}

std::shared_ptr<const Topology> both_ways(const Topology& graph, const PartitionOptions& options) {
  if (options.undirected) return options.undirected();
  if (const auto* in_ram = dynamic_cast<const Graph*>(&graph)) {
    return std::make_shared<Graph>(to_simple(*in_ram));
  }
  return std::make_shared<Graph>(to_simple(load_unweighted(graph)));
}

std::vector<int32_t> streamed_parts(const Topology& graph, int32_t parts,
                                    const PartitionOptions& options) {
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
  return part_of;
}

// A graph on disk is about to be stored in cluster order, and a small one is cut in no time.
Partition cut_by_streaming(const Topology& graph, int32_t parts, const PartitionOptions& options) {
  constexpr EdgeId kQuickToCut = 500'000;
  const auto cut = [&] { return streamed_parts(graph, parts, options); };
  const auto* in_ram = dynamic_cast<const Graph*>(&graph);
  if (!options.cache || in_ram == nullptr || in_ram->num_edges() <= kQuickToCut)
    return make_partition(graph, cut(), options.reporter);
  // The number rises whenever the method would give another answer.
  const std::string_view method =
      options.method == Partitioner::kPropagation ? "propagation 1" : "streaming 1";
  return make_partition(graph, cached_parts(*in_ram, parts, options, method, cut),
                        options.reporter);
}

}  // namespace

Partition metis(const Graph& graph, int64_t parts, uint64_t seed, const Reporter& reporter) {
  return cut_with_metis(graph, usable_parts(graph, parts, reporter),
                        {.seed = seed, .cache = false, .reporter = reporter});
}

Partition random_parts(const Topology& graph, int64_t parts, uint64_t seed,
                       const Reporter& reporter) {
  const int32_t count = usable_parts(graph, parts, reporter);
  std::vector<int32_t> part_of(graph.num_nodes());
  for (NodeId node = 0; node < graph.num_nodes(); ++node) part_of[node] = node % count;
  Random(RandomKey(seed).with("random parts")).shuffle(part_of);
  return make_partition(graph, part_of);
}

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
