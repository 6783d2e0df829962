#pragma once

#include <hindsight/engine/recipe/recipe.h>

namespace hindsight {

/// The migration of what release 0.1 stored. It had neither `data-rules` nor `batch-statistics`,
/// so this gives them the values under which its runs and sweeps behave as they did.
void keep_first_release_defaults(Recipe& recipe, const ModelRegistry& models);

}  // namespace hindsight
