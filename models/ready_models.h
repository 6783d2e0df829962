#pragma once

#include <hindsight/engine/recipe/model_registry.h>

namespace hindsight {

/// The models that come with Hindsight, by their names on the command line. `sage` is first.
const ModelRegistry& ready_models();

}  // namespace hindsight
