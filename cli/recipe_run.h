#pragma once

#include <memory>

#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/engine/trainer.h>
#include <hindsight/models/ready_models.h>

namespace hindsight {

/// A recipe's model and its trainer, ready to `fit`.
struct RecipeRun {
  Recipe recipe;  ///< With every automatic choice filled in.
  std::shared_ptr<ScalableGNN> model;
  Trainer trainer;
};

/// Throws InputError for anything wrong with `recipe` that shows without the data.
void validate(const Recipe& recipe, const ModelRegistry& models = ready_models());

/// Seeds LibTorch, builds the recipe's model for `source`, and prepares the data.
RecipeRun prepare_run(Recipe recipe, GraphSource source,
                      const ModelRegistry& models = ready_models());

/// What prepare_run would choose, and the run would need.
RunPlan plan_run(Recipe recipe, const GraphSource& source, Forecast kind,
                 const ModelRegistry& models);

}  // namespace hindsight
