#pragma once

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

}  // namespace hindsight
