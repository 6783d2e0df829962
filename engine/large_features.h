#pragma once

#include <hindsight/engine/train_options.h>
#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/stored/stored_dataset.h>

namespace hindsight {

// Raw columns such as ages and prices swamp a model's first layer. Unless the options say whether
// to standardise, these decide from a few rows, and give a notice if they do.

void choose_standardizing(TrainOptions& options, const Dataset& permuted);
void choose_standardizing(TrainOptions& options, const GraphSource& source,
                          const StoredDataset& stored);

}  // namespace hindsight
