#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <hindsight/core/random.h>

namespace hindsight {

/// A matrix that is known only by its products with vectors.
struct LinearMap {
  using Product = std::function<std::vector<float>(std::span<const float>)>;

  int64_t columns = 0;
  Product times;
  Product transposed_times;
};

/// The largest singular value, from below, by `steps` of Golub and Kahan's bidiagonalisation.
double spectral_norm(const LinearMap& map, int steps, RandomKey key);

}  // namespace hindsight
