#pragma once

#include <cstdint>
#include <vector>

namespace hindsight {

/// A row of numbers per edge, such as its features or its type. A width of 0 means none.
struct EdgeAttributes {
  int64_t width = 0;
  std::vector<float> values;
};

}  // namespace hindsight
