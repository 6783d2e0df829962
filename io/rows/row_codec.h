#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <hindsight/io/storage.h>

namespace hindsight {

int64_t row_bytes(RowType type, int64_t width);

/// Rounds to the nearest value, alike at every SIMD level. Encoding a decoded row gives the same
/// row again, bit for bit. A row that is not finite stays so. `to` and `from` need no alignment.
void encode_row(RowType type, std::span<const float> row, std::byte* to);
void decode_row(RowType type, const std::byte* from, std::span<float> row);

}  // namespace hindsight
