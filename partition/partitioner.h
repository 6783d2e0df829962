#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>

#include <hindsight/core/graph.h>
#include <hindsight/core/reporter.h>
#include <hindsight/partition/partition.h>

namespace hindsight {

enum class Partitioner : uint8_t {
  kAuto,       ///< To partition_graph: METIS, unless its indices could overflow.
  kMetis,      ///< Holds the graph in RAM many times over.
  kStreaming,  ///< Reads the edges about a dozen times, and holds a few numbers a node.
  kRandom,
  kPropagation,  ///< As frugal as kStreaming, cuts more, and is quick for any number of parts.
};

struct PartitionOptions {
  int64_t parts = 1;
  Partitioner method = Partitioner::kMetis;
  uint64_t seed = 0;
  /// Whether to keep METIS's answers on disk, at four bytes a node, and to reuse them.
  bool cache = true;
  /// If empty: $HINDSIGHT_CACHE, else $XDG_CACHE_HOME/hindsight, else ~/.cache/hindsight.
  /// Partitions go into its subfolder `partitions`, which is safe to delete at any time.
  std::filesystem::path cache_dir;
  Reporter reporter;
  /// Gives kStreaming and kPropagation the edges both ways, if the graph is not symmetric. By
  /// default they are made in RAM.
  std::function<std::shared_ptr<const Topology>()> undirected;
};

/// Partitions `graph`, with the same result whether it is in RAM or on disk. Every method ignores
/// directions, weights and loops. The cache is keyed by topology, parts, seed and METIS's version,
/// so it changes no result. A cache that is damaged or cannot be written costs a notice and the
/// time to recompute. Processes may share one.
///
/// kStreaming and kPropagation use no cache and leave no part empty. They report the progress of
/// each pass over the edges, and stop if the reporter throws.
Partition partition_graph(const Topology& graph, const PartitionOptions& options);

/// Internal. A bound on the RAM that partition_graph adds for a graph on disk, its result included.
/// `edges` counts both directions, so for a directed graph it is twice the number stored.
int64_t partition_bytes(Partitioner method, int64_t nodes, EdgeId edges, int64_t parts);

/// Internal. kMetis if it fits in `memory` and can index the edges, and otherwise kStreaming.
Partitioner choose_partitioner(int64_t nodes, EdgeId edges, int64_t parts, int64_t memory);

}  // namespace hindsight
