#pragma once

#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/engine/predictor.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/models/ready_models.h>

namespace hindsight {

/// Builds the model of a run's `recipe`, and predicts with its checkpoint.
Predictions predict(Recipe recipe, const TrainedGraph& trained, GraphSource source,
                    const PredictOptions& options = {},
                    const ModelRegistry& models = ready_models());

}  // namespace hindsight
