#pragma once

#include <cstddef>
#include <cstdint>

namespace hindsight::disk_io {

/// XXH3_64bits, for processors with AVX2 only.
uint64_t hash_avx2(const std::byte* data, size_t bytes);

}  // namespace hindsight::disk_io
