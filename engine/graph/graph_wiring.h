#pragma once

#include <hindsight/engine/graph/clustered_graph.h>
#include <hindsight/engine/ranks/shard.h>

namespace hindsight {

class LearnedVectors;
class RemoteFeatures;
class Task;

/// What a run adds to a graph.
struct GraphWiring {
  /// If not null, each node's input goes on with its learned vectors. `vector_rows` has equally
  /// many for every node, and a negative one stands for zeros.
  std::shared_ptr<LearnedVectors> vectors;
  std::vector<NodeId> vector_rows;
  std::shared_ptr<const Task> task;  ///< Null for the one that the labels call for.
  /// Which rank holds each node; null is as if this one held all. The topology and the features
  /// need have only this rank's nodes, and all ranks go through their batches together.
  std::shared_ptr<const Shard> division;
  std::shared_ptr<RemoteFeatures> remote_features;  ///< Null unless other ranks hold features.
};

/// All of it is null in a graph that a user has filled in.
const GraphWiring& wiring_of(const ClusteredGraph& graph);
/// The nodes that this process holds: all of them, unless the graph is divided.
std::shared_ptr<const Shard> shard_of(const ClusteredGraph& graph);
Ranks ranks_of(const ClusteredGraph& graph);

}  // namespace hindsight
