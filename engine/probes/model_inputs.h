#pragma once

#include <string_view>

#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/schema.h>

namespace hindsight {

/// Throws InputError unless `model`, which is trained on `trained`, can read the graph `name`. Edge
/// attributes and edge weights matter only if it reads them.
void require_same_inputs(ScalableGNN& model, std::string_view name, const Schema& found,
                         const Schema& trained);

}  // namespace hindsight
