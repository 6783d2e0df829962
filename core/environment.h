#pragma once

#include <cstdlib>
#include <string_view>

namespace hindsight {

/// The value of an environment variable; empty if it is not set.
inline std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never call setenv
  return value != nullptr ? value : "";
}

}  // namespace hindsight
