#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <hindsight/io/files/hash_text.h>

namespace hindsight {

std::string hash_text(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

}  // namespace hindsight
