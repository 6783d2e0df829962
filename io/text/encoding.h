#pragma once

#include <memory>
#include <string_view>

#include <hindsight/io/archive/byte_stream.h>

namespace hindsight::text {

/// The text as UTF-8 without a byte order mark. UTF-16 and UTF-32 are told by theirs.
std::unique_ptr<ByteStream> as_utf8(std::unique_ptr<ByteStream> stream);

bool is_utf8(std::string_view text);

}  // namespace hindsight::text
