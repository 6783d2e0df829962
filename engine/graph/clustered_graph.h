#pragma once

#include <memory>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/engine/graph/feature_source.h>
#include <hindsight/io/dataset.h>
#include <hindsight/runtime/ranks.h>

namespace hindsight {

class EmbeddingTable;
class RemoteFeatures;
class Shard;
class Task;

/// A dataset in cluster order, as loaders read it. Fill it in yourself to serve topology or
/// features from elsewhere.
struct ClusteredGraph {
  Clusters clusters;
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const FeatureSource> features;
  Labels labels;
  Splits splits;
  std::vector<NodeId> user_ids;  ///< Empty if the nodes have the user's numbers.
  /// If not null, each node's input goes on with its learned vectors. `embedding_rows` has equally
  /// many for every node, and a negative one stands for zeros.
  std::shared_ptr<EmbeddingTable> embedding;
  std::vector<NodeId> embedding_rows;
  std::shared_ptr<const Task> task;  ///< Null for the one that `labels` call for.
  /// Which rank holds each node; null is as if this one held all. `topology` and `features` need
  /// have only this rank's nodes, and all ranks go through their batches together.
  std::shared_ptr<const Shard> division;
  std::shared_ptr<RemoteFeatures> remote_features;  ///< Null unless other ranks hold features.

  NodeId num_nodes() const { return clusters.num_nodes(); }
  NodeId user_id(NodeId node) const { return user_ids.empty() ? node : user_ids[node]; }
  /// The nodes that this process holds: all of them, unless the graph is divided.
  std::shared_ptr<const Shard> shard() const;
  Ranks ranks() const;
};

}  // namespace hindsight
