#pragma once

#include <hindsight/engine/train_options.h>
#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/stored/stored_dataset.h>

namespace hindsight {

// Raw columns such as ages and prices swamp a model's first layer. Unless `options` say whether to
// standardise, these decide from all rows, enter that in `options`, and give a notice if they do.
// A run that resumes keeps the scale in its checkpoint.

FeatureScale choose_feature_scale(TrainOptions& options, const Dataset& permuted);
FeatureScale choose_feature_scale(TrainOptions& options, const GraphSource& source,
                                  const StoredDataset& stored);

}  // namespace hindsight
