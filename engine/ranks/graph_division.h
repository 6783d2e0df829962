#pragma once

#include <memory>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/core/degrees.h>
#include <hindsight/core/reporter.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/partition/partition.h>

// Every rank calls these together.

namespace hindsight {

/// A graph in cluster order, divided among ranks.
struct GraphDivision {
  ClusterShare clusters;
  std::shared_ptr<const Shard> nodes;
  PartitionStats stats;
  EdgeId own_edges = 0;

  /// The first rank reads all edges twice, and then each reads its own.
  static GraphDivision of(const Topology& whole, const Clusters& clusters, const Ranks& ranks,
                          const Reporter& reporter);

  /// A copy in RAM of the edges into this rank's nodes. Other nodes seem to have none.
  std::shared_ptr<const Topology> load_own_edges(const Topology& whole) const;
};

/// Those of the whole graph, of which each rank reads only its own edges.
Degrees measure_degrees(const Topology& graph, const EdgeRules& rules, const Shard& nodes);

}  // namespace hindsight
