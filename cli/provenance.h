#pragma once

#include <string>
#include <string_view>

#include <hindsight/cli/console.h>
#include <hindsight/engine/recipe/recipe.h>

namespace hindsight {

/// The git commit of Hindsight's source, with "-dirty" if it had changes; or "unknown".
std::string_view source_revision();

/// This build, its libraries and this machine.
Json build_info();

/// All of that, and what else a run on `data` needs to be repeated, beside its recipe.
Json provenance_of(const Recipe& recipe, const std::string& data,
                   const std::string& labels_checksum);

}  // namespace hindsight
