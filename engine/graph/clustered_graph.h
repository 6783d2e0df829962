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

/// A dataset in cluster order, as loaders read it. Fill it in yourself to serve topology or
/// features from elsewhere.
struct ClusteredGraph {
  Clusters clusters;
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const FeatureSource> features;
  Labels labels;
  Splits splits;
  std::vector<NodeId> user_ids;  ///< Empty if the nodes have the user's numbers.
  /// If not null, each node's input goes on with its rows of this table. Every node has equally
  /// many, and a negative one stands for zeros.
  std::shared_ptr<EmbeddingTable> table;
  std::vector<NodeId> table_rows;

  NodeId num_nodes() const { return clusters.num_nodes(); }
  NodeId user_id(NodeId node) const { return user_ids.empty() ? node : user_ids[node]; }

  // Internal.

  // Where ranks divide the graph. `topology` and `features` then have only this
  // rank's nodes, and all ranks go through their batches together.
  std::shared_ptr<const Shard> shard;
  std::shared_ptr<RemoteFeatures> remote_features;  ///< Null without feature columns.
  Ranks ranks() const;
};

/// Internal. Throws InputError if `data` is not valid, or has no nodes.
void check_runnable(const Dataset& data);

/// Checks and wraps a dataset whose nodes `permute` has put in the order of `clusters`.
std::shared_ptr<const ClusteredGraph> clustered(Dataset permuted, Clusters clusters);

/// Internal. The places in `batch`, a rising list of ranges, of those of the rising `nodes` that
/// lie in it.
std::vector<int64_t> rows_among(const std::vector<NodeId>& nodes,
                                const std::vector<NodeRange>& batch);

}  // namespace hindsight
