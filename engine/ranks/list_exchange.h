#pragma once

#include <hindsight/core/sampler.h>
#include <hindsight/engine/ranks/shard.h>

namespace hindsight {

/// Appends to `lists` one for each row that this rank asked for, given one for each of
/// `route.held`. Those of all ranks have values or none, and equally wide attributes.
void fetch_lists(const Route& route, const EdgeLists& held, bool with_values, EdgeLists& lists);

}  // namespace hindsight
