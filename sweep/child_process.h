#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

namespace hindsight {

/// A program that runs beside this one, and does not outlive this object or the thread that made
/// it.
class ChildProcess {
 public:
  struct Ending {
    int status = 0;
    int signal = 0;  ///< That killed it, if any.
  };

  /// `command` begins with the name that it goes by. No shell is involved. Its standard output and
  /// error are appended to `log`. Throws Error.
  ChildProcess(const std::filesystem::path& program, std::vector<std::string> command,
               const std::filesystem::path& log);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Asks it to stop, and waits.
  ~ChildProcess();

  /// Empty while it runs. Does not wait.
  std::optional<Ending> poll();

 private:
  pid_t id_ = 0;
  std::optional<Ending> ending_;
};

}  // namespace hindsight
