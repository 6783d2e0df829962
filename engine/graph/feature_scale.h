#pragma once

#include <memory>
#include <span>
#include <vector>

#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/engine/graph/feature_source.h>

namespace hindsight {

/// What the model reads of `features`: their true values, with this graph's `bases` added, scaled
/// as `scale` says when a batch is made, and with its stand-ins for the rising `rowless` nodes. It
/// is `features` itself if that changes nothing.
std::shared_ptr<const FeatureSource> scaled_features(std::shared_ptr<const FeatureSource> features,
                                                     const FeatureScale& scale,
                                                     std::span<const double> bases,
                                                     const std::vector<NodeId>& rowless);

}  // namespace hindsight
