#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <hindsight/io/text/lines.h>

namespace hindsight::text {

/// All of `text` as a decimal integer, which may be signed.
std::optional<int64_t> parse_integer(std::string_view text);

/// All of `text` as a number with a decimal point, `nan` and `inf` included. One too small for a
/// float is 0, and one too large is infinite.
std::optional<float> parse_float(std::string_view text);
std::optional<double> parse_double(std::string_view text);

/// Appends the numbers of the next line that is not blank, and returns how many: 0 at the end. It
/// is for files that a program wrote, with commas or spaces between the numbers and no header.
/// Throws InputError on anything else, but an empty cell among floats is NaN.
int64_t append_row(LineReader& lines, std::vector<int64_t>& numbers);
int64_t append_row(LineReader& lines, std::vector<float>& numbers);

}  // namespace hindsight::text
