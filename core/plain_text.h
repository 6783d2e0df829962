#pragma once

#include <string>
#include <string_view>

namespace hindsight {

/// `text` with nothing left that a terminal would obey. Control characters, those that reverse the
/// direction of writing, and bytes that are not UTF-8 become escapes such as `\x1b`. Each line
/// break becomes `line_break`.
std::string plain_text(std::string_view text, std::string_view line_break = "\\x0a");

/// The same for a notice or an error. Its further lines are indented, so that a line break in a
/// name cannot pass for the start of another message.
inline std::string plain_message(std::string_view text) { return plain_text(text, "\n  "); }

}  // namespace hindsight
