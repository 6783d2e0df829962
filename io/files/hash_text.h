#pragma once

#include <string>
#include <string_view>

namespace hindsight {

/// A checksum of `text`, as 16 hexadecimal digits.
std::string hash_text(std::string_view text);

}  // namespace hindsight
