#include <algorithm>
#include <cmath>
#include <utility>

#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/source/feature_bases.h>

namespace hindsight {
namespace {

// The median, if the values are too large for float32 to keep their differences; otherwise 0. It
// uses quantiles, since a column of times may hold a few zeros for "never".
double base_of(std::vector<double> values) {
  constexpr double kLastExactInteger = 1 << 24;
  constexpr double kSizePerSpread = 1 << 16;  // This leaves the spread 8 of float32's 24 bits.
  std::erase_if(values, [](double value) { return !std::isfinite(static_cast<float>(value)); });
  if (values.empty()) return 0;
  std::ranges::sort(values);
  const size_t tenth = values.size() / 10;
  const double median = values[values.size() / 2];
  const double spread = values[values.size() - 1 - tenth] - values[tenth];
  const double size = std::abs(median);
  const bool loses_integers = size >= kLastExactInteger && size > 2 * spread;
  return loses_integers || (spread > 0 && size > kSizePerSpread * spread) ? median : 0;
}

}  // namespace

std::vector<double> choose_bases(std::span<const double> first_rows, int64_t width,
                                 const LoadOptions& options) {
  // A row is normalised by the sum of its true values.
  if (options.normalize_features || !DataRules(options).subtracts_bases) return {};
  std::vector<double> bases(width);
  for (int64_t column = 0; column < width; ++column) {
    std::vector<double> values;
    for (int64_t at = column; at < std::ssize(first_rows); at += width) {
      values.push_back(first_rows[at]);
    }
    bases[column] = base_of(std::move(values));
  }
  if (std::ranges::count(bases, 0.0) == width) return {};
  return bases;
}

}  // namespace hindsight
