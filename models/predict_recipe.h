#pragma once

#include <hindsight/engine/predictor.h>
#include <hindsight/engine/recipe.h>

namespace hindsight {

/// Builds the ready-made model of a run's `recipe`, and predicts with its checkpoint.
Predictions predict(Recipe recipe, const TrainedGraph& trained, GraphSource source,
                    const PredictOptions& options = {});

}  // namespace hindsight
