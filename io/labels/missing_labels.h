#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <hindsight/io/load.h>

namespace hindsight {

/// Tells, for each of the distinct `values` of a source's labels, whether it means no label.
///
/// An empty value and NaN always do. So do those of `options.missing_labels`, or by default the
/// usual words, such as NA and unknown, and one negative integer, or an unsigned type's -1 far
/// above the classes; but -1 and 1 alone are two classes. Gives a notice of what it took. Throws
/// InputError for a value that could be either.
std::vector<bool> find_missing_labels(std::span<const std::string> values, std::string_view source,
                                      const LoadOptions& options);

}  // namespace hindsight
