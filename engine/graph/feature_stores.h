#pragma once

#include <memory>
#include <span>
#include <vector>

#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/engine/graph/feature_source.h>
#include <hindsight/history/row_store.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// The rows of a store that may be gathered from on several threads. `scattered`, if
/// given, has the same rows, and serves all requests but those for one run of nodes.
std::shared_ptr<const FeatureSource> store_features(
    const std::shared_ptr<RowStore>& rows, const std::shared_ptr<RowStore>& scattered = {});

/// `read` gives the sparse rows of any rising nodes, on any thread.
std::shared_ptr<const FeatureSource> sparse_features(int64_t width, FeatureLookup read);

/// What the model reads of `features`: their true values, with this graph's `bases` added, scaled
/// as `scale` says when a batch is made, and with its stand-ins for the rising `rowless` nodes. It
/// is `features` itself if that changes nothing.
std::shared_ptr<const FeatureSource> scaled_features(std::shared_ptr<const FeatureSource> features,
                                                     const FeatureScale& scale,
                                                     std::span<const double> bases,
                                                     const std::vector<NodeId>& rowless);

}  // namespace hindsight
