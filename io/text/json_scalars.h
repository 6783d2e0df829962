#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include <hindsight/core/reporter.h>
#include <hindsight/io/archive/byte_stream.h>

namespace hindsight::text {

inline constexpr int64_t kDeepestJson = 64;

/// One step from an object or a list to a value in it.
struct JsonStep {
  int64_t index = -1;  ///< In either, from 0.
  bool in_list = false;
  std::string key;  ///< In an object.
};

using JsonPath = std::span<const JsonStep>;

/// Is given the steps from the root to a value, and the value: a number, 0 or 1 for a boolean, and
/// NaN for null and for text that is not a number. `written` is empty for an integer.
using JsonVisitor = std::function<void(JsonPath path, double value, std::string_view written)>;
/// Is given the steps to the last value of an object or a list, whose index is -1 if there is none.
using JsonEndVisitor = std::function<void(JsonPath path)>;

/// Visits every value that is no object or list, holding none of the document. Throws InputError.
void for_each_json_scalar(ByteStream& stream, const Reporter& reporter, const JsonVisitor& visit,
                          const JsonEndVisitor& visit_end = {});

}  // namespace hindsight::text
