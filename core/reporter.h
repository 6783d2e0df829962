#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace hindsight {

/// Where the library tells its user what it is doing; it prints nothing by itself. Any function may
/// be empty. All are called on the thread that called the library.
struct Reporter {
  /// One sentence on something decided or changed on the user's behalf.
  std::function<void(std::string_view message)> on_notice;
  /// `done` of `total` steps of `task` are finished; the last call has `done == total`.
  std::function<void(std::string_view task, int64_t done, int64_t total)> on_progress;
  /// One sentence on something that is probably a mistake. If this is empty, `on_notice` gets it.
  std::function<void(std::string_view message)> on_warning;

  void notice(std::string_view message) const {
    if (on_notice) on_notice(message);
  }
  void warn(std::string_view message) const {
    if (on_warning) {
      on_warning(message);
    } else {
      notice(std::string("warning: ").append(message));
    }
  }
  void progress(std::string_view task, int64_t done, int64_t total) const {
    if (on_progress) on_progress(task, done, total);
  }

  /// For work that is done twice, and whose messages the user should get once.
  Reporter progress_only() const { return {.on_progress = on_progress}; }
};

}  // namespace hindsight
