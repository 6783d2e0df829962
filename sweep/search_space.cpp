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

Dimension listed_values(const RecipeKey& key, const toml::node& value, Dimension::Kind kind) {
  const toml::array* list = value.as_array();
  if (list == nullptr || list->empty()) {
    throw InputError("{} needs a list of values here; a single value goes under [set]", key.name);
  }
  Dimension dimension{.kind = kind};
  for (const toml::node& item : *list) dimension.values.push_back(flag_text(item));
  return dimension;
}

Dimension range_of_values(const RecipeKey& key, const toml::node& value) {
  const toml::table* section = value.as_table();
  const bool uniform = section != nullptr && section->contains("uniform");
  const toml::array* ends = section != nullptr && section->size() == 1
                                ? section->get_as<toml::array>(uniform ? "uniform" : "log-uniform")
                                : nullptr;
  const bool whole = key.type == KeyType::kInteger;
  if (ends == nullptr || ends->size() != 2 || (!whole && key.type != KeyType::kNumber)) {
    throw InputError(
        "{} needs a list to choose from or, if it is a number, {{ uniform = [least, most] }} or "
        "{{ log-uniform = [least, most] }}",
        key.name);
  }
  Dimension range{.kind = uniform ? Dimension::Kind::kUniform : Dimension::Kind::kLogUniform,
                  .values = {flag_text(ends->front()), flag_text(ends->back())},
                  .least = ends->front().value_or<double>(NAN),
                  .most = ends->back().value_or<double>(NAN),
                  .whole = whole};
  if (!std::isfinite(range.most - range.least) || range.least >= range.most ||
      (!uniform && range.least <= 0)) {
    throw InputError("the range of {} must rise, and if it is log-uniform start above 0", key.name);
  }
  return range;
}

}  // namespace

Dimension dimension_of(const std::string& section, const RecipeKey& key, const toml::node& value) {
  if (key.name == "seed") throw InputError("give `seeds` for the whole study, instead of seed");
  if (section == "set") return {.values = {flag_text(value)}};
  if (section == "grid") return listed_values(key, value, Dimension::Kind::kGrid);
  return value.is_array() ? listed_values(key, value, Dimension::Kind::kChoice)
                          : range_of_values(key, value);
}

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
