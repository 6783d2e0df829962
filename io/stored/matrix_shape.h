#pragma once

#include <cstdint>

#include <hindsight/core/ids.h>

namespace hindsight {

/// The shape of a sparse matrix, which is either a graph's edges, with targets for rows and sources
/// for columns, or sparse features. Its entries are handed over as edges in both cases.
struct MatrixShape {
  int64_t rows = 0;
  int64_t columns = 0;
  EdgeId entries = 0;
  bool valued = false;
  int64_t attribute_width = 0;  ///< Only edges have any.
};

}  // namespace hindsight
