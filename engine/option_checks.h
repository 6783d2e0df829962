#pragma once

#include <hindsight/engine/train_options.h>
#include <hindsight/io/dataset.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// Throws InputError for options that cannot work on `data` or on their device, and gives a notice
/// for those that would have no effect.
void check_options_suit(const Dataset& data, const TrainOptions& options);
void check_options_suit(const GraphSource& data, const TrainOptions& options);

/// The metric of `options`, or what Metric::kAuto stands for on `data`.
Metric metric_for(const Dataset& data, const TrainOptions& options);
Metric metric_for(const GraphSource& data, const TrainOptions& options);

}  // namespace hindsight
