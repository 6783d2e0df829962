#pragma once

#include <memory>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/engine/graph/feature_source.h>
#include <hindsight/io/dataset.h>

namespace hindsight {

struct GraphWiring;

/// A dataset in cluster order, as loaders read it. Fill it in yourself to serve topology or
/// features from elsewhere.
struct ClusteredGraph {
  Clusters clusters;
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const FeatureSource> features;
  Labels labels;
  Splits splits;
  std::vector<NodeId> user_ids;               ///< Empty if the nodes have the user's numbers.
  std::shared_ptr<const GraphWiring> wiring;  ///< Opaque. Leave it null, or copy it.

  NodeId num_nodes() const { return clusters.num_nodes(); }
  NodeId user_id(NodeId node) const { return user_ids.empty() ? node : user_ids[node]; }
};

}  // namespace hindsight
