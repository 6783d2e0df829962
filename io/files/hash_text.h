#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hindsight {

/// A checksum of `text`, as 16 hexadecimal digits.
std::string hash_text(std::string_view text);

/// The same for the bytes of some numbers.
template <typename T>
std::string hash_values(const std::vector<T>& values) {
  return hash_text({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

}  // namespace hindsight
