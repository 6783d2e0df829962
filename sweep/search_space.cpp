#include <algorithm>
#include <cmath>

#include <hindsight/core/error.h>
#include <hindsight/core/random.h>
#include <hindsight/sweep/search_space.h>

namespace hindsight {
namespace {

std::string drawn_value(const Dimension& range, Random random) {
  if (range.kind == Dimension::Kind::kChoice) {
    return range.values[random.below(std::ssize(range.values))];
  }
  const double end = range.most + (range.whole ? 1 : 0);
  const double value = range.kind == Dimension::Kind::kUniform
                           ? std::lerp(range.least, end, random.uniform())
                           : range.least * std::pow(end / range.least, random.uniform());
  if (range.whole)
    return fmt::format("{:.0f}", std::clamp(std::floor(value), range.least, range.most));
  // A few digits read better, and do not hang on how a library rounds its powers.
  const double rounded = std::stod(fmt::format("{:.4g}", value));
  return fmt::to_string(std::clamp(rounded, range.least, range.most));
}

}  // namespace

std::vector<KeyValues> points_of(const SearchSpace& space, int64_t samples, uint64_t seed) {
  const auto require_few = [](size_t count) {
    if (count > kMostSettings) throw InputError("it has over {} settings", kMostSettings);
  };
  const bool any_random =
      std::ranges::any_of(space, [](const auto& key) { return key.second.random(); });
  require_few(samples);
  std::vector<KeyValues> points(any_random ? samples : 1);
  for (const auto& [key, dimension] : space) {
    for (size_t i = 0; dimension.random() && i < points.size(); ++i) {
      points[i][key] = drawn_value(dimension, Random(RandomKey(seed).with(key).with(i)));
    }
  }
  for (const auto& [key, dimension] : space) {
    if (dimension.random()) continue;
    require_few(points.size() * dimension.values.size());
    std::vector<KeyValues> crossed;
    for (const KeyValues& point : points) {
      for (const std::string& value : dimension.values) crossed.emplace_back(point)[key] = value;
    }
    points = std::move(crossed);
  }
  return points;
}

}  // namespace hindsight
