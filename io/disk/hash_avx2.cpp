#define XXH_INLINE_ALL
#include <xxhash.h>

#include <hindsight/io/disk/hash_avx2.h>

namespace hindsight::disk_io {

uint64_t hash_avx2(const std::byte* data, size_t bytes) { return XXH3_64bits(data, bytes); }

}  // namespace hindsight::disk_io
