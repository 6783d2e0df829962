#pragma once

#include <cstdint>

#include <hindsight/core/ids.h>

namespace hindsight {

/// The rows `ids` of the matrix `from`, to be copied one after another to `to`.
struct RowGather {
  float* to;
  const float* from;
  const NodeId* ids;
  int64_t rows;
  int64_t width;
};

}  // namespace hindsight
