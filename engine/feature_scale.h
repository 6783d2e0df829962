#pragma once

#include <memory>

#include <hindsight/engine/feature_source.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/engine/trained_graph.h>

namespace hindsight {

/// Each column's mean and sample deviation over all nodes, of which `features` has this rank's. A
/// constant column is only shifted.
FeatureScale measure_feature_scale(const FeatureSource& features, const Shard& nodes,
                                   const Reporter& reporter);

/// `features`, shifted and scaled as `scale` says when a batch is made; unchanged while it is
/// empty.
std::shared_ptr<const FeatureSource> scaled_features(std::shared_ptr<const FeatureSource> features,
                                                     std::shared_ptr<const FeatureScale> scale);

}  // namespace hindsight
