#pragma once

#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/engine/prepare/ordered_dataset.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// Raw columns such as ages and prices swamp a model's first layer. Unless `options` say whether to
/// standardise, this decides from all rows, enters that in `options`, and gives a notice if it
/// does. A run that resumes keeps the scale in its checkpoint.
FeatureScale choose_feature_scale(TrainOptions& options, const GraphSource& source,
                                  const OrderedDataset& dataset);

}  // namespace hindsight
