#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <hindsight/io/archive/byte_stream.h>

namespace hindsight::text {

/// Text in `encoding`, as iconv names it, turned into UTF-8.
std::unique_ptr<ByteStream> decoded(std::unique_ptr<ByteStream> stream,
                                    const std::string& encoding);

/// Nothing if `text` is not valid in the one encoding, or does not fit the other.
std::optional<std::string> recoded(std::string text, const char* from, const char* to);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// Unicode's forms NFC, NFD and NFKC_Casefold. A build without ICU leaves the text as it is.
enum class Form : uint8_t { kComposed, kDecomposed, kFolded };
std::string normalized(std::string_view text, Form form);

}  // namespace hindsight::text
