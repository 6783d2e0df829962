#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <hindsight/io/archive/byte_stream.h>

namespace hindsight::text {

/// Text in `encoding`, as iconv names it, turned into UTF-8.
std::unique_ptr<ByteStream> decoded(std::unique_ptr<ByteStream> stream,
                                    const std::string& encoding);

bool is_utf8(std::string_view text);

}  // namespace hindsight::text
