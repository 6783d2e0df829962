#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include <hindsight/core/reporter.h>
#include <hindsight/io/archive/byte_stream.h>

namespace hindsight::layouts {

inline constexpr int64_t kDeepestJson = 64;

/// One step from an object or a list to a value in it.
struct JsonStep {
  int64_t index = -1;  ///< In either, from 0.
  bool in_list = false;
  std::string key;  ///< In an object.
};

/// Is given the steps from the root to a value, and the value: a number, 0 or 1 for a boolean, and
/// NaN for null and for text that is not a number.
using JsonVisitor = std::function<void(std::span<const JsonStep> path, double value)>;

/// Visits every value that is no object or list, holding none of the document. Throws InputError.
void for_each_json_scalar(ByteStream& stream, const Reporter& reporter, const JsonVisitor& visit);

/// NaN unless all of `text` is a number.
double number_in(std::string_view text);

}  // namespace hindsight::layouts
