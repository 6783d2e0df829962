#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include <hindsight/core/error.h>
#include <hindsight/core/reporter.h>

namespace hindsight::fetch {

/// The network or the server did not deliver. The message is the cause alone.
class DownloadError : public InputError {
 public:
  using InputError::InputError;
};

struct Download {
  std::string address;
  std::filesystem::path file;
  /// The file starts with one of these. So an error page is turned away before it can replace the
  /// part that an earlier run got.
  std::string_view first_bytes;
  /// Sees all that arrived, and throws InputError unless that is the whole file.
  std::function<void(const std::filesystem::path&)> check;
  std::chrono::seconds patience{60};
};

/// Makes `file` appear whole or not at all, going on from where an earlier call broke off if the
/// server still has the same file. Callers must take turns on a file. Throws DownloadError, or
/// InputError if the disk lacks the room.
void download(const Download& job, const Reporter& reporter);

}  // namespace hindsight::fetch
