#pragma once

#include <span>
#include <string>
#include <string_view>

#include <hindsight/core/reporter.h>

namespace hindsight {

/// Holds the feature columns of the graph `name` against the training graph's, where both have
/// names and equally many. Throws InputError if a column has moved, and warns of a renamed one.
void compare_feature_names(std::string_view name, std::span<const std::string> found,
                           std::span<const std::string> trained, const Reporter& reporter);

}  // namespace hindsight
