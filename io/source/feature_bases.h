#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <hindsight/io/load.h>

namespace hindsight {

/// How many of its first rows a reader shows to choose_bases, if it has that many.
inline constexpr int64_t kRowsForBases = 256;

/// What to take off each column before it is rounded to float32, which tells Unix times apart only
/// every 128 seconds. Most columns get 0, and the result is empty if all do.
std::vector<double> choose_bases(std::span<const double> first_rows, int64_t width,
                                 const LoadOptions& options);

}  // namespace hindsight
