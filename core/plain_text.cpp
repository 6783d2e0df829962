#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>

#include <hindsight/core/plain_text.h>

namespace hindsight {
namespace {

bool is_control_character(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// The bytes of the first character, or 0 if that is a control or is not UTF-8.
size_t plain_character_bytes(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t bytes = std::countl_one(lead);
  if (bytes == 0) return is_control_character(lead) ? 0 : 1;
  if (bytes == 1 || bytes > std::min<size_t>(text.size(), 4)) return 0;
  char32_t code = lead & (0x7fU >> bytes);
  for (const unsigned char next : text.substr(1, bytes - 1)) {
    if (std::countl_one(next) != 1) return 0;
    code = (code << 6U) | (next & 0x3fU);
  }
  constexpr std::array<char32_t, 3> kLowestCodes{0x80, 0x800, 0x10000};
  const bool sound =
      code >= kLowestCodes.at(bytes - 2) && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return sound && !is_control_character(code) ? bytes : 0;
}

}  // namespace

std::string plain_text(std::string_view text, std::string_view line_break) {
  std::string plain;
  while (!text.empty()) {
    const size_t bytes = plain_character_bytes(text);
    if (bytes > 0) {
      plain += text.substr(0, bytes);
    } else if (text.front() == '\n') {
      plain += line_break;
    } else {
      plain += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<size_t>(bytes, 1));
  }
  return plain;
}

}  // namespace hindsight
