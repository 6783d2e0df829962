#pragma once

#include <hindsight/engine/train_options.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// The metric of `options`, or what Metric::kAuto stands for on `source`. Throws InputError if
/// the validation nodes cannot tell a good model from a useless one.
Metric class_metric(const GraphSource& source, const TrainOptions& options);

}  // namespace hindsight
