#pragma once

#include <cstdint>
#include <string_view>

#include <hindsight/core/error.h>

namespace hindsight {

/// A file was written by a later release. Unlike damage, that is no reason to make the file again,
/// or to count its run as failed.
class LaterVersionError : public InputError {
 public:
  using InputError::InputError;
};

inline void require_known_version(std::string_view file, int64_t version, int64_t newest) {
  if (version <= newest) return;
  throw LaterVersionError(
      "{} has format version {}, but this Hindsight reads up to {}; use a later Hindsight", file,
      version, newest);
}

}  // namespace hindsight
